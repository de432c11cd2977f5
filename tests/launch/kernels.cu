/* Kernels that run on a GPU and on the GPU model. callbacks.c has their likes for the CPU. */

/* Adds to each work-item's own element its index in the grid, and `amount`. */
extern "C" __global__ void number(char unused, int *items, long long amount) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const int z = blockIdx.z * blockDim.z + threadIdx.z;
    const int index = (z * gridDim.y * blockDim.y + y) * gridDim.x * blockDim.x + x;
    atomicAdd(&items[index], index + (int)amount);
}

/* Each group reverses its `count` elements, through its dynamic local memory. */
extern "C" __global__ void reverse(int *data, int count) {
    extern __shared__ int copy[];
    __shared__ int start[100];
    start[99] = blockIdx.x * count;
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        copy[i] = data[blockIdx.x * count + i];
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        data[start[99] + i] = copy[count - 1 - i];
}

/* No group leaves before all have come. Counts those that came, and those that left. */
extern "C" __global__ void meet(int *counts) {
    if (threadIdx.x == 0) {
        atomicAdd(&counts[0], 1);
        while (atomicAdd(&counts[0], 0) < (int)gridDim.x) {
        }
        atomicAdd(&counts[1], 1);
    }
    __syncthreads();
}
