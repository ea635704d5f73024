executable('job', 'job.c', dependencies: scenario)
