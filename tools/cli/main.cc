#include "tools/cli/commands.h"

int main(int argc, char** argv) { return berth::cli::Main(argc, argv); }
