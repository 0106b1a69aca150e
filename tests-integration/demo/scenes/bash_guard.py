"""points the agent from a shell command to the tool that does the job better"""

from ..stage import Stage

NOTE = "Ship on Friday."


def play(stage: Stage) -> None:
    box = stage.box
    notes = box.write("project/notes.txt", f"{NOTE}\n")
    stage.install("bash-guard")
    refused, read, forced = stage.turn(
        box.shell("cat notes.txt"),
        box.file("read", notes),
        box.shell("cat notes.txt  # confirm"),
    )
    stage.expect(NOTE not in refused, "cat did not run")
    stage.expect("read" in refused and "# confirm" in refused, "the refusal names both ways on")
    stage.expect(NOTE in read, "the read tool gave the file")
    stage.expect(NOTE in forced, "`# confirm` forced cat through")
