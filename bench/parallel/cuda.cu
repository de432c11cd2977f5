/*
 * Times fp32 sums and inclusive scans beside CUB, both with default settings.
 *
 * A contender's graph holds many calls, each on data of its own. The contenders' replays take
 * turns, and L2 is emptied before each. "Apart", an empty kernel follows each call and counts in
 * its time, so that no call can overlap the one before it.
 */
#include "common.h"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/version.cuh>

enum {
    FIRST_POWER = 14,
    LAST_SMALL_POWER = 22,
    LAST_POWER = 28,
    POOL_ELEMENTS = 1 << 30,
    FLUSH_ELEMENTS = 1 << 26,
    MAX_CALLS = 200,
    ROUNDS = 9,
    WORKSPACE_BYTES = 32 << 20,
};

enum contender {
    BRIM,
    CUB,
    CONTENDERS
};

typedef struct rig {
    cudaStream_t stream;
    cudaEvent_t start, end;
    brim_queue *queue;
    float *inputs, *outputs;
    float *host_inputs, *host_outputs;
    void *workspace;
} rig;

static void check(cudaError_t error) {
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static __global__ void fill(float *elements) {
    const uint64_t index = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
    elements[index] = element_at(index);
}

static __global__ void do_nothing(void) {}

static void call(const rig *r, int who, bool scans, int first, int count) {
    float *input = r->inputs + first;
    float *output = r->outputs + first;
    size_t bytes = WORKSPACE_BYTES;
    if (who == BRIM)
        check_brim((scans ? brim_inclusive_scan : brim_reduce)(
            r->queue, BRIM_OPERATOR_SUM, BRIM_TYPE_FP32, count, brim_buffer{input},
            brim_buffer{output}, brim_buffer{r->workspace}, WORKSPACE_BYTES));
    else if (scans)
        check(cub::DeviceScan::InclusiveSum(r->workspace, bytes, input, output, count, r->stream));
    else
        check(cub::DeviceReduce::Sum(r->workspace, bytes, input, output, count, r->stream));
}

static cudaGraphExec_t capture(const rig *r, int who, bool scans, int count, int calls,
                               bool apart) {
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    check(cudaStreamBeginCapture(r->stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < calls; i++) {
        call(r, who, scans, i * count, count);
        if (apart)
            do_nothing<<<1, 1, 0, r->stream>>>();
    }
    check(cudaStreamEndCapture(r->stream, &graph));
    check(cudaGraphInstantiate(&ready, graph, 0));
    check(cudaGraphDestroy(graph));
    return ready;
}

/* In microseconds. Reading other data empties L2, and hides the graph's own launch. */
static double replay(const rig *r, cudaGraphExec_t graph) {
    float milliseconds;
    call(r, CUB, false, POOL_ELEMENTS, FLUSH_ELEMENTS);
    check(cudaEventRecord(r->start, r->stream));
    check(cudaGraphLaunch(graph, r->stream));
    check(cudaEventRecord(r->end, r->stream));
    check(cudaEventSynchronize(r->end));
    check(cudaEventElapsedTime(&milliseconds, r->start, r->end));
    return 1000.0 * milliseconds;
}

/* Every result of the graph's last call. */
static void verify_graph(const rig *r, int who, cudaGraphExec_t graph, bool scans, int count,
                         int calls) {
    const int first = (calls - 1) * count;
    const size_t results = scans ? count : 1;
    check(cudaMemsetAsync(r->outputs + first, 0xFF, results * sizeof(float), r->stream));
    replay(r, graph);
    check(cudaMemcpy(r->host_inputs, r->inputs + first, count * sizeof(float), cudaMemcpyDefault));
    check(cudaMemcpy(r->host_outputs, r->outputs + first, results * sizeof(float),
                     cudaMemcpyDefault));
    verify(who == BRIM ? "Brim" : "CUB", r->host_outputs, (int64_t)results, r->host_inputs, count);
}

/* Prints both times and their ratio, and gives that. */
static double race(const rig *r, bool scans, int count, bool apart) {
    const int calls = POOL_ELEMENTS / count < MAX_CALLS ? POOL_ELEMENTS / count : MAX_CALLS;
    cudaGraphExec_t graphs[CONTENDERS];
    double times[CONTENDERS][ROUNDS];
    for (int who = 0; who < CONTENDERS; who++) {
        graphs[who] = capture(r, who, scans, count, calls, apart);
        verify_graph(r, who, graphs[who], scans, count, calls);
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int who = 0; who < CONTENDERS; who++)
            times[who][round] = replay(r, graphs[who]) / calls;
    }
    for (int who = 0; who < CONTENDERS; who++)
        check(cudaGraphExecDestroy(graphs[who]));
    const double brim = median(times[BRIM], ROUNDS);
    const double cub = median(times[CUB], ROUNDS);
    printf(" %9.2f %9.2f %6.3f", brim, cub, cub / brim);
    return cub / brim;
}

static void measure(const rig *r, bool scans, int first_power, int last_power) {
    double logarithms[2] = {0, 0};
    double worst[2] = {INFINITY, INFINITY};
    printf("\n%-4s   Brim us    CUB us  Ratio   Apart: Brim   CUB  Ratio\n",
           scans ? "Scan" : "Sum");
    for (int power = first_power; power <= last_power; power++) {
        printf("2^%d", power);
        for (int apart = 0; apart < 2; apart++) {
            const double ratio = race(r, scans, 1 << power, apart);
            logarithms[apart] += log(ratio);
            worst[apart] = fmin(worst[apart], ratio);
        }
        printf("\n");
    }
    const int sizes = last_power - first_power + 1;
    printf("Geometric mean %.3f, worst %.3f; apart %.3f, worst %.3f\n", exp(logarithms[0] / sizes),
           worst[0], exp(logarithms[1] / sizes), worst[1]);
}

int main(void) {
    const size_t elements = (size_t)POOL_ELEMENTS + FLUSH_ELEMENTS;
    rig r;
    brim_device *device;
    brim_device_info info = {sizeof info};
    check(cudaStreamCreate(&r.stream));
    check(cudaEventCreate(&r.start));
    check(cudaEventCreate(&r.end));
    check(cudaMalloc(&r.inputs, elements * sizeof(float)));
    check(cudaMalloc(&r.outputs, elements * sizeof(float)));
    check(cudaMalloc(&r.workspace, WORKSPACE_BYTES));
    check(cudaMallocHost(&r.host_inputs, sizeof(float) << LAST_POWER));
    check(cudaMallocHost(&r.host_outputs, sizeof(float) << LAST_POWER));
    check_brim(brim_device_open("cuda:0", &device));
    check_brim(brim_device_get_info(device, &info));
    check_brim(brim_queue_wrap(device, r.stream, &r.queue));
    fill<<<elements / 256, 256, 0, r.stream>>>(r.inputs);

    printf("%s, CUB %d.%d.%d. A ratio is CUB's time over Brim's.\n", info.model, CUB_MAJOR_VERSION,
           CUB_MINOR_VERSION, CUB_SUBMINOR_VERSION);
    measure(&r, false, FIRST_POWER, LAST_SMALL_POWER);
    measure(&r, false, LAST_SMALL_POWER + 1, LAST_POWER);
    measure(&r, true, FIRST_POWER, LAST_POWER);
    return EXIT_SUCCESS;
}
