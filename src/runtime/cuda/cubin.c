/*
 * What a cubin says of a kernel, for when there is no driver to ask. It is an ELF file whose
 * .nv.info sections are lists of records: a format, an attribute, and then 16 bits that are either
 * the value or the length of the words that follow.
 */
#include "runtime/cuda/function.h"

#include <elf.h>
#include <string.h>

enum {
    FORMAT_WORDS = 4,
    ATTRIBUTE_MAX_THREADS = 0x05,
    ATTRIBUTE_STACK_BYTES = 0x12, /* this one and the next start with the kernel's symbol */
    ATTRIBUTE_REGISTERS = 0x2f,
    ATTRIBUTE_CLUSTER_SIZE = 0x3d,
    ATTRIBUTE_BARRIERS = 0x4c,
};

typedef struct elf_file {
    const char *start;
    size_t bytes;
    Elf64_Ehdr header;
} elf_file;

/* Whatever lies outside the file reads as zeros. */
static void read_at(const elf_file *file, uint64_t offset, void *value, size_t bytes) {
    if (offset <= file->bytes && bytes <= file->bytes - offset)
        memcpy(value, file->start + offset, bytes);
    else
        memset(value, 0, bytes);
}

static Elf64_Shdr section_at(const elf_file *file, uint32_t index) {
    Elf64_Shdr section;
    read_at(file, file->header.e_shoff + index * sizeof section, &section, sizeof section);
    return section;
}

/* An empty one if there is none. */
static Elf64_Shdr section_named(const elf_file *file, const char *prefix, const char *symbol) {
    const uint64_t names = section_at(file, file->header.e_shstrndx).sh_offset;
    const size_t prefix_bytes = strlen(prefix);
    const size_t symbol_bytes = strlen(symbol) + 1;
    for (uint32_t index = 0; index < file->header.e_shnum; index++) {
        const Elf64_Shdr section = section_at(file, index);
        const uint64_t name = names + section.sh_name;
        if (name < file->bytes && prefix_bytes + symbol_bytes <= file->bytes - name &&
            memcmp(file->start + name, prefix, prefix_bytes) == 0 &&
            memcmp(file->start + name + prefix_bytes, symbol, symbol_bytes) == 0)
            return section;
    }
    return (Elf64_Shdr){0};
}

static void read_records(const elf_file *file, Elf64_Shdr section, uint32_t symbol_index,
                         cuda_function *function, brim_kernel_info *info) {
    for (uint64_t at = 0; at < section.sh_size && at < file->bytes;) {
        struct {
            uint8_t format;
            uint8_t attribute;
            uint16_t value;
            uint32_t words[3];
        } record;
        read_at(file, section.sh_offset + at, &record, sizeof record);
        const uint32_t *words = record.words;
        if (record.attribute == ATTRIBUTE_REGISTERS && words[0] == symbol_index)
            info->registers = (uint8_t)words[1];
        else if (record.attribute == ATTRIBUTE_STACK_BYTES && words[0] == symbol_index)
            info->private_memory_bytes = words[1] == UINT32_MAX ? 0 : words[1]; /* if recursive */
        else if (record.attribute == ATTRIBUTE_MAX_THREADS)
            function->max_threads = (uint16_t)(words[0] * words[1] * words[2]);
        else if (record.attribute == ATTRIBUTE_CLUSTER_SIZE)
            memcpy(function->required_cluster, words, sizeof function->required_cluster);
        else if (record.attribute == ATTRIBUTE_BARRIERS)
            function->barriers = (uint8_t)record.value;
        at += 4 + (record.format == FORMAT_WORDS ? record.value : 0);
    }
}

brim_status brim_cubin_read(const char *cubin, size_t bytes, const char *symbol,
                            int32_t reserved_shared_bytes, cuda_function *function,
                            brim_kernel_info *info) {
    elf_file file = {.start = cubin, .bytes = bytes};
    read_at(&file, 0, &file.header, sizeof file.header);
    const uint32_t symbol_index = section_named(&file, ".text.", symbol).sh_info & 0xFFFFFF;
    read_records(&file, section_named(&file, ".nv.info", ""), symbol_index, function, info);
    read_records(&file, section_named(&file, ".nv.info.", symbol), symbol_index, function, info);
    if (info->registers == 0)
        return BRIM_FAIL(BRIM_ERROR_UNSUPPORTED,
                         "kernel: the compiler's output does not say what %s needs; ask a GPU",
                         symbol);
    /* From sm_90 on, a kernel's shared memory starts with the reserved part. */
    const int64_t shared_bytes = (int64_t)section_named(&file, ".nv.shared.", symbol).sh_size;
    info->local_memory_bytes =
        shared_bytes > reserved_shared_bytes ? shared_bytes - reserved_shared_bytes : 0;
    return BRIM_OK;
}
