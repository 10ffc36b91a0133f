from typing import Any

import click

from cupula.cli import knowledge, options


@click.command()
@click.argument("answers", required=False, metavar="[ANSWERS.json]")
@click.option("--model", default="history", metavar="MODEL", help="A model file or bundled name.")
@click.option("--setting", metavar="NAME", help="primary_care (default), emergency or specialist.")
@click.option("--resume", is_flag=True, help="Carry on the interview from the answers file.")
@click.option(
    "--language",
    metavar="CODE",
    help="en, de, es, fr or it: the patient's language, if not the one in the answers file.",
)
@click.option("--full", is_flag=True, help="Give the whole differential, and not the short note.")
@click.option("--note", metavar="FILE", help="Write the note for the record.")
@click.option("--referral", metavar="FILE", help="Write a letter for each referral in the plan.")
@click.option(
    "--handout",
    metavar="FILE",
    help="Write the patient's sheets: with pictures if FILE ends in .html, else as text.",
)
@click.option("--save", metavar="FILE", help="Write the answers, to reopen later.")
@click.option("--fhir", metavar="FILE", help="Write a FHIR R4 RiskAssessment.")
@click.option("--subject", metavar="REF", help="The FHIR subject, such as Patient/123.")
@knowledge.option
@options.force
@options.as_json
def command(answers: str | None, resume: bool, as_json: bool, **choices: Any) -> None:
    """Assess a dizzy patient: urgency, differential and criteria.

    ANSWERS.json is an answers file or a FHIR QuestionnaireResponse. Without one, the questions are
    asked in the terminal.
    """
    from cupula.api.assess import assess
    from cupula.cli.interview import fitted, interview
    from cupula.consult.views.detail import detail
    from cupula.consult.views.note import with_drug_options
    from cupula.consult.views.papers import not_used
    from cupula.records import to_json

    interviewer = interview if resume or answers is None else None
    assessment = assess(answers, interviewer=interviewer, **choices)
    for warning in not_used(assessment):
        click.echo(warning, err=True)
    view = detail if choices["full"] else with_drug_options
    click.echo(to_json(assessment) if as_json else fitted(view(assessment)), nl=False)
