"""One self-contained web page that shows a clustering to a colleague."""

from gpuclust.report.page import write_report

__all__ = ["write_report"]
