#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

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

/// Part of the file that the Assignment or Result of this index will concern.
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

/// From a worker whose backend has failed: it takes no more files, and gives back this one untouched.
struct Withdrawal {
  std::uint64_t index = 0;
};

/// To a worker: the sealed output is no longer its to remove.
struct Receipt {
  std::uint64_t index = 0;
};

/// To a worker, which answers with the same as its last message.
struct Stop {};

using Message = std::variant<Heartbeat, Setup, Ready, Piece, Assignment, Result, Withdrawal, Receipt, Stop>;

/// What `pack` adds to a Piece's bytes. With that much to spare in their string, they are not copied.
inline constexpr std::size_t kPieceTrailerBytes = 9;

/// Adds a message to an envelope, which holds one Piece or any number of the others.
void pack(Message message, std::string& envelope);
std::vector<Message> unpack(std::string envelope);

}  // namespace imgfilt
