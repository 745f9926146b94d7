"""Check an installation: what it lacks, and how its models rank rendered clips and real footage."""
