/* The brim command. It uses the library's public headers only. */
#include "commands.h"
#include "outputs.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static const struct command {
    const char *name;
    command_id id;
    int (*run)(options *given);
    const char *summary;
    const char *usage;
} commands[] = {
    {"info", COMMAND_INFO, brim_command_info, "list the devices, their limits and the settings",
     "Usage: brim info [OPTION...]\n\n"
     "Lists the devices and their limits, why a back end is absent, and the BRIM_* settings.\n"},
    {"plan", COMMAND_PLAN, brim_command_plan, "show how a product would be computed, and why",
     "Usage: brim plan M N K [OPTION...]\n"
     "       brim plan FILE... [OPTION...]\n\n"
     "Shows the planner's choice, the runners-up, and why other candidates were rejected.\n"
     "D is M x N, column-major as in BLAS. --tile MxNxK with --workers partitions with no\n"
     "kernel in mind, unless --kernel is given, or a --device that has the tile.\n"
     "Files are as for brim bench, and give each shape's choice; --device h100 needs no GPU.\n"},
    {"bench", COMMAND_BENCH, brim_command_bench, "verify and time products beside a peer library",
     "Usage: brim bench [M N K | FILE...] [OPTION...]\n\n"
     "Verifies and times products beside cuBLASLt or a CBLAS library. A ratio is the peer's time\n"
     "over Brim's, so above 1 Brim is faster. With no shape, it takes one that suits the device.\n"
     "A file is CSV with the columns name,m,n,k,trans_a,trans_b, column-major as in BLAS, or a\n"
     "log of your own program, whose calls weight the total. - is standard input. To get a log:\n"
     "\n"
     "  cuBLASLt   CUBLASLT_LOG_LEVEL=2 CUBLASLT_LOG_FILE=gemm.log PROGRAM\n"
     "  MKL        MKL_VERBOSE=1 PROGRAM > gemm.log\n"
     "  hipBLASLt  HIPBLASLT_LOG_MASK=32 HIPBLASLT_LOG_FILE=gemm.log PROGRAM\n"
     "  PyTorch    any of those, or TunableOp's untuned or results file\n"},
    {"occupancy", COMMAND_OCCUPANCY, brim_command_occupancy,
     "show how many groups of a kernel run at once, and what limits them",
     "Usage: brim occupancy FILE [OPTION...]\n"
     "       brim occupancy --arch NAME --registers N [OPTION...]\n\n"
     "Shows a kernel's limits, how many of its groups run at once, and what limits them.\n"
     "A .cl file is compiled for OpenCL; any other as CUDA, for the GPU or with none for h100.\n"
     "--arch needs neither a GPU nor a compiler.\n"},
    {"tune", COMMAND_TUNE, brim_command_tune, "find and record the fastest solutions for shapes",
     "Usage: brim tune M N K | FILE... [OPTION...]\n"
     "       brim tune --list [--records FILE]\n\n"
     "Times the planner's solutions on scratch memory, verifies them, and saves a record for each\n"
     "shape as it goes. The default stays unless it is beaten by more than the noise. Programs\n"
     "apply the records that BRIM_TUNE_FILE names. Shapes and files are as for brim bench.\n"},
};

static void print_overview(FILE *file) {
    fputs("Usage: brim COMMAND [OPTION...]\n\n"
          "Matrix multiplication with no performance cliffs.\n\nCommands:\n",
          file);
    for (int index = 0; index < COUNT_OF(commands); index++)
        fprintf(file, "  %-11s%s\n", commands[index].name, commands[index].summary);
    fputs("\nEach has --help and --json. brim --version prints the library's version.\n", file);
}

static int dispatch(int argc, char **argv) {
    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[0], "--version") == 0) {
        printf("brim %s\n", brim_version());
        return EXIT_SUCCESS;
    }
    for (int index = 0; index < COUNT_OF(commands); index++) {
        const struct command *command = &commands[index];
        if (strcmp(argv[0], command->name) != 0)
            continue;
        options given = brim_parse_options(command->id, argc, argv);
        if (!given.help)
            return command->run(&given);
        fputs(command->usage, stdout);
        brim_print_flags(command->id);
        return EXIT_SUCCESS;
    }
    brim_refuse("unknown command \"%s\"; see brim --help", argv[0]);
}

int main(int argc, char **argv) {
    setlocale(LC_CTYPE, "C.UTF-8");
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    int status = dispatch(argc - 1, argv + 1);
    brim_close_file(stdout, "standard output");
    return status;
}
