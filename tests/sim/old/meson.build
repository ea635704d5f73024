# A CUDA 11.8 driver: the later calls are not exported at all.
sim_driver_old = shared_library('cuda', sim_driver_exports, c_args: '-DGPUSIM_OLD_DRIVER',
                                kwargs: sim_driver_options)
