"""Credentials that their full format gives away, wherever they stand."""

import functools
import re
from collections.abc import Iterator

from .values import Span

_A = "[A-Za-z0-9]"
_U = "[A-Za-z0-9_-]"
_H = "[0-9a-f]"
_FORMATS = {
    "1Password": rf"ops_eyJ{_U}{{40,}}+=*",
    "age": r"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    "Airtable": rf"pat{_A}{{14}}\.{_H}{{64}}",
    "Anthropic, OpenAI, OpenRouter": rf"sk-(?:ant|proj|svcacct|admin|or)-{_U}{{32,}}+",
    "Artifactory": rf"AKCp{_A}{{60,}}+",
    "Atlassian": rf"ATATT3{_U}{{40,}}+(?:={_A}{{8}})?",
    "AWS": r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}",
    "Databricks": rf"dapi{_H}{{32}}(?:-\d)?",
    "DigitalOcean": rf"do[opr]_v1_{_H}{{64}}",
    "Discord": rf"[MNO]{_U}{{23,27}}\.{_U}{{6}}\.{_U}{{27,}}+",
    "Docker": rf"dckr_[op]at_{_U}{{24,}}+",
    "Doppler": rf"dp\.(?:pt|st|sa|ct)\.(?:[a-z0-9_-]{{2,35}}\.)?{_A}{{40,}}+",
    "GitHub": rf"gh[pousr]_{_A}{{30,}}+|github_pat_\w{{50,}}+",
    "GitLab": rf"gl(?:pat|dt|ft|rt|ptt|cbt|soat)-{_U}{{20,}}+",
    "Google": rf"AIza{_U}{{35}}|GOCSPX-{_U}{{28}}|ya29\.{_U}{{30,}}+",
    "Grafana": rf"glsa_{_A}{{32}}_{_H}{{8}}|glc_{_A}{{32,}}+=*",
    "Groq, Hugging Face, npm, others": rf"(?:gsk|hf|npm|r8|lin_api|ntn|secret|sbp)_{_A}{{32,}}+",
    "JSON Web Token": rf"eyJ{_U}{{10,}}+\.eyJ{_U}{{4,}}+\.{_U}{{20,}}+",
    "Mailchimp, Mailgun": rf"{_H}{{32}}-us\d\d?|key-{_H}{{32}}",
    "ntfy": r"tk_[a-z0-9]{29}",
    "OpenAI, Perplexity, xAI": rf"(?:sk|pplx|xai)-{_A}{{32,}}+",
    "Postman, Pulumi, RubyGems": rf"PMAK-{_H}{{24}}-{_H}{{34}}|pul-{_H}{{40}}|rubygems_{_H}{{48}}",
    "PyPI": rf"pypi-AgE{_U}{{50,}}+",
    "SendGrid": rf"SG\.{_U}{{22}}\.{_U}{{43}}",
    "Shopify": rf"shp(?:at|ca|pa|ss)_{_H}{{32}}",
    "Slack": rf"(?:xox[abeoprs]|xapp)-\d{{1,14}}-{_U}{{16,}}+",
    "Square": rf"sq0(?:atp|csp)-{_U}{{22,}}+",
    "Standard Webhooks": r"whsec_[A-Za-z0-9+/]{24,}+=*",
    "Stripe": rf"[sr]k_(?:live|test)_{_A}{{20,}}+",
    "Tailscale": rf"tskey-[a-z]{{3,8}}-{_A}{{8,20}}-{_A}{{20,}}+",
    "Telegram": rf"\d{{8,12}}:{_U}{{34,36}}",
    "Terraform": rf"{_A}{{14}}\.atlasv1\.{_U}{{60,}}+",
    "Twilio": rf"SK{_H}{{32}}",
    "Vault": rf"hv[sbr]\.{_U}{{24,}}+",
}
# Only long runs of such characters are tried against the formats, which keeps plain text cheap.
_RUN = re.compile(r"[\w.:+/=-]{20,}+", re.A)
_KEY_HEADER = re.compile(r"PRIVATE KEY(?: BLOCK)?-----")
_BREAK = r"""(?:[\s"',]|\\[rn]|\+(?=\s))"""
_KEY_FIELDS = re.compile(rf"(?:{_BREAK}++(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*+)*+")
_KEY_LINE = re.compile(rf"{_BREAK}*+([A-Za-z0-9+/=]++)")
_KEY_END = re.compile(rf"{_BREAK}*+(?:=[A-Za-z0-9+/]{{4}}{_BREAK}*+)?-----END")
_SHORTEST_FULL_LINE = 40


@functools.cache
def _any_format() -> re.Pattern[str]:
    start = r"(?:(?<![\w-])|(?<=/bot))"
    # What goes on as `.com` is a host or a file.
    return re.compile(rf"{start}(?:{'|'.join(_FORMATS.values())})(?![\w-]|\.\w)", re.A)


def credentials(text: str) -> Iterator[Span]:
    for run in _RUN.finditer(text):
        for found in _any_format().finditer(text, *run.span()):
            yield found.span()
    position = 0
    while header := _KEY_HEADER.search(text, position):
        fields = _KEY_FIELDS.match(text, header.end())
        position = (fields or header).end()
        if "-----END" not in text[max(0, header.start() - 24) : header.start()]:
            yield from key_lines(text, position)


def key_lines(text: str, position: int) -> Iterator[Span]:
    """The lines of a private key, one by one, so that a diff keeps its signs."""
    while line := _KEY_LINE.match(text, position):
        position = line.end()
        is_last = _KEY_END.match(text, position) and not (line[1].isalpha() and line[1].islower())
        if len(line[1]) < _SHORTEST_FULL_LINE and not is_last:
            return
        yield line.span(1)
