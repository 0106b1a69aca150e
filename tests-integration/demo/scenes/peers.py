"""lets the agent in one project tell the agent in another"""

from rig import wait
from rig.model import text_of

from ..stage import Stage

NEWS = "The field is now user_id."


def play(stage: Stage) -> None:
    box = stage.box
    stage.install("peers")
    server = box.serve()
    web = server.session(box.new_project("web"))
    server.command(web, "peers-name", "web")
    stage.turn(("list_agents", {}), ("send_message", {"to": "web", "message": NEWS}), server=server)
    stage.expect(bool(wait(lambda: box.model.saw(NEWS))), "the other session woke up")
    prompts = (text_of(m) for _, body in box.model.requests for m in body["messages"])
    stage.show("web", next(text for text in prompts if f"> {NEWS}" in text))
