executable('job', 'job.c', dependencies: scenario)
executable('parse_only', 'parse_only.c', dependencies: jansson)
