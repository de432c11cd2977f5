/* As much of CUDA C++ as the tests use, on the model. compile.py puts this before a source. */
extern "C" {
#include "compiled_kernel.h"
#include "model_values.h"
}

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))

#define threadIdx model_thread_place()
#define blockIdx model_block_place()
#define blockDim model_block_size()
#define gridDim model_grid_size()
#define __syncthreads model_sync_block
#define __threadfence model_thread_fence

#undef DEFINE_NAMED_KERNEL
#define DEFINE_NAMED_KERNEL(name, type, threads, groups_per_unit, body)                            \
    extern "C" void __launch_bounds__(threads, groups_per_unit) name(const type parameters) {      \
        body(&parameters);                                                                         \
    }

namespace model {

template <class T> struct same {
    typedef T type;
};

template <class T, class Change> T atomically(T *place, Change change) {
    model_before_atomic(place, sizeof(T));
    const T before = *place;
    *place = change(before);
    uint64_t bits[2] = {};
    __builtin_memcpy(&bits[0], &before, sizeof(T));
    __builtin_memcpy(&bits[1], place, sizeof(T));
    model_after_atomic(bits[0], bits[1]);
    return before;
}

/* Every __shared__ variable of the source takes its place when the module loads. */
static uint32_t static_shared_bytes;

template <class T, int variable> struct shared {
    static inline const uint32_t place = static_shared_bytes += (sizeof(T) + 15) / 16 * 16;
    static T &get() {
        return *(T *)model_static_shared(place);
    }
};

template <int... indices> struct sequence {};
template <auto function> struct kernel;

template <class... Parameters, void (*function)(Parameters...)> struct kernel<function> {
    static constexpr compiled_kernel layout() {
        const uint32_t sizes[] = {sizeof(Parameters)..., 0};
        const uint32_t alignments[] = {alignof(Parameters)..., 1};
        compiled_kernel made = {};
        uint32_t end = 0;
        for (uint32_t &i = made.parameter_count; sizes[i]; i++) {
            made.offsets[i] = (end + alignments[i] - 1) / alignments[i] * alignments[i];
            made.sizes[i] = sizes[i];
            end = made.offsets[i] + sizes[i];
        }
        made.kernel.parameter_bytes = end;
        return made;
    }

    template <int... indices> static void call(const char *bank, sequence<indices...>) {
        static constexpr compiled_kernel made = layout();
        function(*(const Parameters *)(bank + made.offsets[indices])...);
    }

    static void enter(const void *bank) {
        call((const char *)bank, sequence<__integer_pack(sizeof...(Parameters))...>());
    }

    static compiled_kernel describe(int registers, int threads = 0, int groups = 1) {
        compiled_kernel made = layout();
        made.kernel = {enter, made.kernel.parameter_bytes, threads, threads ? groups : 0};
        made.registers = registers;
        made.static_shared_bytes = &static_shared_bytes;
        return made;
    }
};

} // namespace model

template <class T> T atomicAdd(T *place, typename model::same<T>::type amount) {
    return model::atomically(place, [=](T before) { return before + amount; });
}

template <class T> T atomicMax(T *place, typename model::same<T>::type value) {
    return model::atomically(place, [=](T before) { return before > value ? before : value; });
}

template <class T>
T atomicCAS(T *place, typename model::same<T>::type expected, typename model::same<T>::type value) {
    return model::atomically(place, [=](T before) { return before == expected ? value : before; });
}
