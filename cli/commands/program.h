#pragma once

/// The whole command. It sets signals and limits for the process, so only a `main` may call it.
extern "C" int imgfilt_main(int argc, char** argv);
