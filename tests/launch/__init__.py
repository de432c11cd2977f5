"""Users' kernels on the CPU and on CUDA: launches, launch queries and desired occupancy."""
