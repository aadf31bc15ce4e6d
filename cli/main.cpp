#include "cli/commands/program.h"

int main(int argc, char** argv) { return imgfilt_main(argc, argv); }
