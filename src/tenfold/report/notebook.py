"""A `Result` that shows its report in a notebook."""

import html

from tenfold.workflow.result import Result


class ShownResult(Result):
    def _repr_html_(self) -> str:
        """In a frame of its own, so that its style and script cannot touch the notebook."""
        from tenfold.report.page import render

        return (
            '<iframe title="Tenfold report" sandbox="allow-scripts" '
            'style="width: 100%; height: 44rem; border: 1px solid #dde2ea; resize: vertical" '
            f'srcdoc="{html.escape(render(self, embedded=True))}"></iframe>'
        )
