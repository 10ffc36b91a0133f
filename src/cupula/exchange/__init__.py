"""Standard forms in and out: FHIR and REDCap."""
