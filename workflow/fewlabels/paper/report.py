"""The report's sections on the two papers. Only on Reuters do the verdicts open the report."""

from functools import partial
from pathlib import Path

from fewlabels.config.settings import REUTERS, Config
from fewlabels.paper import explanations, findings, hyperplanes, verdicts
from fewlabels.paper.findings import Tables
from fewlabels.paper.plot_specs import list_plots
from fewlabels.paper.scope import is_paper_task
from fewlabels.study.report.pages import Images, Supplement, render_template

# The stems of the result tables that these sections show.
TABLE_NAMES = (
    "claims", "early_leads", "claims_added", "claims_300", "early_leads_300", "sensitivity",
    "multiverse", "margin_shares", "margin_fraction", "margin_fraction_claims", "first_round",
)  # fmt: skip
_TEMPLATE_PATH = Path(__file__).with_suffix(".j2")


def build_supplement(config: Config, images: Images, tables: Tables) -> Supplement:
    """Render the sections for `tables`. One that is missing or empty has no section."""
    if not is_paper_task(config):
        return Supplement(list_plots(config))
    tables = {name: table for name, table in tables.items() if not table.empty}
    is_reuters, specs = config.corpus == REUTERS, list_plots(config)
    opens_report = is_reuters and "claims" in tables
    paragraphs = findings.describe_outcome(tables) if opens_report else []
    if is_reuters and (notes := findings.describe_scope(config)):
        paragraphs.append(" ".join(notes))
    render_section = partial(
        render_template,
        _TEMPLATE_PATH,
        images,
        config=config,
        tables=tables,
        findings=findings,
        explanations=explanations,
        format_cases=verdicts.format_cases,
        opens_report=opens_report,
        hyperplanes=hyperplanes.tabulate_hyperplanes() if is_reuters else None,
    )
    title = "Does Xu et al. 2003 replicate?" if opens_report else ""
    top, appendix = render_section(section="top"), render_section(section="appendix")
    return Supplement(specs, title, "\n\n".join(paragraphs), top, appendix)
