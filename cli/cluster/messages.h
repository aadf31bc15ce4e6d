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

/// The first message to a worker. It carries the files that options name, which the worker may not be able to
/// read.
struct Setup {
  std::string version;
  std::string fingerprint;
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
  BatchStatistics statistics;
  Job job;
  // Without a shared file system:
  SideFiles side_files;
  bool output_takes_side_files = false;
  bool is_divided = false;  // every rank has this job, and does a part of it
};

/// Among ranks that divide an image: what a worker has found, or rank 0's answer, or why any of them has
/// failed.
struct Share {
  std::string bytes;
  std::string error;
};

struct Result {
  std::uint64_t index = 0;
  Outcome outcome;
  SideTexts side_texts;
  // With a shared file system:
  FileIdentity input;
  std::string sealed_output;
};

/// From a worker whose backend has failed: it takes no more files, and gives back this one untouched.
struct Withdrawal {
  std::uint64_t index = 0;
};

/// Tells a worker that rank 0 now owns its sealed output, so the worker must not remove it.
struct Receipt {
  std::uint64_t index = 0;
};

/// To a worker, which answers with the same as its last message.
struct Stop {};

using Message =
    std::variant<Heartbeat, Setup, Ready, Piece, Assignment, Share, Result, Withdrawal, Receipt, Stop>;

/// The bytes that `pack` appends to a Piece. Reserve them in its string to avoid a copy.
inline constexpr std::size_t kPieceTrailerBytes = 9;

/// Adds a message to an envelope, which holds one Piece or any number of the others.
void pack(Message message, std::string& envelope);
std::vector<Message> unpack(std::string envelope);

/// Several lambdas as one visitor for std::visit.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace imgfilt
