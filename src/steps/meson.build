library_sources += files('cutting.c', 'follow.c', 'history.c', 'inner.c', 'loops.c', 'marks.c',
                         'observer.c', 'outliers.c', 'parts.c', 'pattern.c', 'pending.c',
                         'record.c', 'region_times.c', 'repeats.c', 'search.c', 'step.c')
