"""A tox plugin: the `py312` of an environment's name is the container's Python, not pytest's."""

from typing import Any

from tox.plugin import impl
from tox.tox_env.register import ToxEnvRegister


@impl(trylast=True)  # after tox-uv, where it is installed, has made its runner the default
def tox_register_tox_env(register: ToxEnvRegister) -> None:
    default: Any = register.runner(register.default_env_runner)

    class HostPython(default):  # type: ignore[misc]
        @staticmethod
        def id() -> str:
            return "host-python"

        @classmethod
        def extract_base_python(cls, env_name: str) -> None:
            return None

    register.add_run_env(HostPython)
