"""A clinic's pages."""

from cupula.web.clinic import (
    administration,
    evidence,
    follow_up,
    history,
    patient,
    record,
    signing_in,
    visit,
    worklist,
)

routes = [
    *signing_in.routes,
    *worklist.routes,
    *patient.routes,
    *visit.routes,
    *record.routes,
    *history.routes,
    *follow_up.routes,
    *evidence.routes,
    *administration.routes,
]
