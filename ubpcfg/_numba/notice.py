"""A log message that explains why the first call of compiled code is slow."""

import logging

from numba.core import event

_log = logging.getLogger(__name__)


class CompilationNotice(event.Listener):
    """Logs once, when Numba first compiles a function of this package. It receives every compilation in the process."""

    has_logged = False

    def on_start(self, started: event.Event) -> None:
        # Functions that `jitclass`, `structref` or `exec` generate have None as their module.
        module = str(started.data["dispatcher"].py_func.__module__)
        if not self.has_logged and module.startswith("ubpcfg."):
            self.has_logged = True
            _log.warning(
                "Compiling code on its first use. This can take half a minute, and the result is cached. "
                "A later command may compile other parts."
            )

    def on_end(self, ended: event.Event) -> None:
        pass
