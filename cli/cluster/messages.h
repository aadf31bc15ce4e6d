#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "cli/batch/task.h"

// What rank 0 and the workers say to each other. Every rank runs the same build, as `Setup` checks.
namespace imgfilt {

/// Says only that its sender is alive.
struct Heartbeat {};

/// To a worker, first: it may not be able to see the kernel files.
struct Setup {
  std::string version;
  std::string recipe;
  KernelFiles kernel_files;
};

/// The worker's answer.
struct Ready {
  int threads = 0;
  std::string error;
};

/// Part of the file that the next Assignment or Result of this index concerns.
struct Piece {
  std::uint64_t index = 0;
  std::string bytes;
};

struct Assignment {
  std::uint64_t index = 0;
  Action action = Action::filter;
  std::uint64_t files = 0;  // that the worker can expect in this round
  BatchMaxima maxima;
  Job job;
};

struct Result {
  std::uint64_t index = 0;
  Outcome outcome;
  // With a shared file system:
  FileIdentity input;
  std::string sealed_output;
};

/// To a worker: the sealed output is no longer its to remove.
struct Receipt {
  std::uint64_t index = 0;
};

/// To a worker, which answers with the same as its last message.
struct Stop {};

using Message = std::variant<Heartbeat, Setup, Ready, Piece, Assignment, Result, Receipt, Stop>;

std::string pack(Message message);
Message unpack(std::string_view bytes);

}  // namespace imgfilt
