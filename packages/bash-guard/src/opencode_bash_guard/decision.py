"""Whether a command runs. Files and the environment are reached only through `Place`."""

import re
from collections.abc import Mapping

from opencode_hook_protocol import Tool

from . import pipelines
from .directories import Move, find_move
from .jobs import NoEquivalent, Place, Search, spell
from .options import BUILT_IN, BashGuardOptions, rule_for
from .outline import Outline, Pipeline, outline_of
from .verdicts import Redirect, Verdict

MAX_LENGTH = 16_384
"""Longer commands run unread: parsing holds up the other plugins in the worker."""

_CONFIRM = re.compile(r"#\s*confirm\s*\Z", re.IGNORECASE)
_REDEFINES = frozenset({"alias", "exec"})
_FILLER = frozenset({"true", ":"})


def judge(
    command: str, tools: Mapping[str, Tool], options: BashGuardOptions, place: Place
) -> Verdict:
    if len(command) > MAX_LENGTH:
        return Verdict(why=f"it is longer than {MAX_LENGTH} characters")
    if not options.mention.search(command):
        return Verdict(why="no rule names any of its commands")
    outline = outline_of(command)
    if outline is None:
        return Verdict(why="it cannot be parsed")
    if _CONFIRM.search(outline.final_comment):
        return Verdict(why="it ends with # confirm")
    if added := _added_rules(outline, options):
        return Verdict(added, has_heredoc=outline.has_heredoc)
    try:
        verdict = _exact(outline, tools, options, place)
    except NoEquivalent as reason:
        verdict = Verdict(why=str(reason))
    if options.mode == "strict" and not verdict.redirects:
        verdict = Verdict(_by_name(outline, tools, options), verdict.why)
    return verdict._replace(has_heredoc=True) if outline.has_heredoc else verdict


def _added_rules(outline: Outline, options: BashGuardOptions) -> tuple[Redirect, ...]:
    if not options.added:
        return ()
    used = outline.nested.union(c.name for each in outline.pipelines for c in each.commands)
    return tuple(Redirect(name, note=options.note(name)) for name in sorted(used & options.added))


def _exact(
    outline: Outline, tools: Mapping[str, Tool], options: BashGuardOptions, place: Place
) -> Verdict:
    """The parts of `outline` that a tool call replaces exactly."""
    earlier = {pipeline.commands[0].name for pipeline in outline.pipelines[:-1]}
    if outline.has_function or earlier & _REDEFINES:
        raise NoEquivalent("the line may redefine its commands or their output")
    move = find_move(outline, place)
    if move:
        place = Place(move.directory, place.home, place.is_file)
    steps = move.following if move else outline.pipelines
    redirects, reasons, others = [], [], False
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        name = step.commands[0].name
        if name in options.names and name in pipelines.SOURCES:
            try:
                redirects.append(_redirect(step, following, outline, tools, options, place))
                continue
            except NoEquivalent as reason:
                reasons.append(f"{name}: {reason}")
        others = others or name not in _FILLER
    if redirects:
        if sum(len(each.calls) for each in redirects) > 2 * pipelines.MAX_CALLS:
            raise NoEquivalent("it would take too many tool calls")
        return Verdict(tuple(redirects), remainder=_remainder(move) if others else "")
    if move and "cd" in options.names:
        return Verdict((_workdir(move, outline, tools, options),))
    why = "; ".join(dict.fromkeys(reasons))
    return Verdict(why=why or "no command with a rule starts a pipeline of its own")


def _redirect(
    step: Pipeline,
    following: Pipeline | None,
    outline: Outline,
    tools: Mapping[str, Tool],
    options: BashGuardOptions,
    place: Place,
) -> Redirect:
    if step.then == "&":
        raise NoEquivalent("it runs in the background")
    for stage in step.commands[1:]:
        if options.rules.get(rule_for(stage.name)) is False:
            raise NoEquivalent(f"the rule for {stage.name} is switched off")
    jobs = pipelines.jobs(step.commands, place)
    if following and _is_a_test(step, following, isinstance(jobs[0], Search), outline):
        raise NoEquivalent("the line depends on its exit status")
    calls = tuple(spell(job, tools) for job in jobs)
    note = options.note(step.commands[0].name)
    return Redirect(outline.text(step.start, step.end), jobs[0].tool, calls, note)


def _is_a_test(step: Pipeline, following: Pipeline, searches: bool, outline: Outline) -> bool:
    if step.then == "||":
        return following.commands[0].name not in _FILLER
    if "$?" in outline.source[following.start : following.end]:
        return True
    # A search fails when nothing matches, unless a pager after it hides that.
    return step.then == "&&" and searches and step.commands[-1].name in pipelines.SOURCES


def _remainder(move: Move | None) -> str:
    where = f", with workdir {move.directory} in place of cd" if move else ""
    return f"Run the other parts of the command in the shell, in the same order{where}."


def _workdir(
    move: Move, outline: Outline, tools: Mapping[str, Tool], options: BashGuardOptions
) -> Redirect:
    shell = tools.get("shell")
    if shell is None or not {"command", "workdir"} <= shell.arguments.keys():
        raise NoEquivalent("this agent's shell tool has no workdir")
    call = shell.spell(command=move.rest or "<your next command>", workdir=move.directory)
    note = options.note("cd") or ("" if move.rest else "A cd does not last beyond its own call.")
    return Redirect(outline.text(move.pipeline.start, move.pipeline.end), "shell", (call,), note)


def _by_name(
    outline: Outline, tools: Mapping[str, Tool], options: BashGuardOptions
) -> tuple[Redirect, ...]:
    """Strict mode: every listed name that starts a pipeline, if the agent has a tool for it."""
    redirects = []
    for name in dict.fromkeys(each.commands[0].name for each in outline.pipelines):
        if name not in options.names:
            continue
        if usable := [tool for tool in BUILT_IN[rule_for(name)] if tool in tools]:
            choice = " or ".join(tools[tool].name for tool in usable)
            advice = f"Use the {choice} tool" + ("'s workdir." if name == "cd" else ".")
            redirects.append(Redirect(name, usable[0], note=options.note(name) or advice))
    return tuple(redirects)
