"""Running one command to its end, from Processing's thread."""

from collections.abc import Sequence

from qgis.core import QgsProcessingFeedback
from qgis.PyQt.QtCore import QProcess

from .. import program

_POLL = 100  # milliseconds
_PROGRESS = "progress "


def run(arguments: Sequence[str], feedback: QgsProcessingFeedback) -> str:
    """Return what the command printed, and show its progress and notes. A failure or a cancellation is a `Problem`."""
    process = QProcess()
    process.setReadChannel(QProcess.ProcessChannel.StandardError)
    program.start(process, arguments)
    said: list[str] = []
    is_running = True
    while is_running:
        process.waitForFinished(_POLL)
        is_running = process.state() != QProcess.ProcessState.NotRunning
        while process.canReadLine():
            line = bytes(process.readLine()).decode(errors="replace").rstrip()
            if line.startswith(_PROGRESS):
                feedback.setProgress(100 * float(line.removeprefix(_PROGRESS)))
                continue
            said.append(line)
            if not line.startswith("Error: "):
                feedback.pushInfo(line)
        if is_running and feedback.isCanceled():
            process.kill()  # its workers follow, and each output is whole or absent
            process.waitForFinished()
            raise program.Problem("It was cancelled.")
    if process.exitCode() or process.error() in (QProcess.ProcessError.FailedToStart, QProcess.ProcessError.Crashed):
        raise program.Problem(program.failure(process, said))
    return bytes(process.readAllStandardOutput()).decode()
