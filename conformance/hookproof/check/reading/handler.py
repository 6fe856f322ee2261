"""Read one command handler, as the host would start it."""

import os
import re

from hookproof.check.reading import launch
from hookproof.check.reading.facts import Facts, Fault, Place
from hookproof.check.reading.flow import Flow, Scene, TooLongError
from hookproof.check.reading.values import Value


def read_handler(argv: list[str], scene: Scene, place: Place, *, is_exec_form: bool) -> Facts:
    flow = Flow(scene, place)
    try:
        if not is_exec_form:
            from hookproof.check.reading.shell import Shell

            with flow.process():
                Shell(flow, "sh", ["sh"]).run(launch.Source(argv[-1].encode(errors="replace"), place))
                flow.leave()
        elif re.search(r"\s", argv[0].replace(str(scene.root), "")) and not os.path.exists(argv[0]):
            flow.fault(
                "exec-form", "With `args`, all of `command` is taken for a program's name", exit_code=127
            )
        elif operators := {"|", "&&", "||", ">", ">>", "2>&1"}.intersection(argv):
            flow.fault(
                "exec-form", f"With `args` there is no shell, so `{min(operators)}` is a plain argument"
            )
        else:
            launch.start(flow, list[Value](argv))
        flow.finish()
    except (TooLongError, RecursionError, MemoryError, OSError):  # what was seen until then still holds
        flow.facts.partial, flow.facts.endings = True, []
        cause = "The code has too many paths, so `check` followed it only as far as here."
        flow.facts.faults.append(Fault("not-followed", flow.place, cause, certain=False))
    return flow.facts
