#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "core/io/host.h"

namespace imgfilt {

struct Envelope {
  int from = 0;
  std::string bytes;
};

/// Messages between the ranks of one job, in the order sent. For one thread at a time. Nothing here waits for
/// another rank, because MPI spins while it waits and would take a core from the filters.
class Transport {
 public:
  virtual int rank() const = 0;
  virtual int ranks() const = 0;
  virtual HostShare host_share() const = 0;

  virtual void send(int to, std::string bytes) = 0;
  /// The bytes of the messages for rank `to` that have not left yet.
  virtual std::size_t unsent(int to) = 0;
  virtual std::optional<Envelope> receive() = 0;
  /// Whether a message has begun to arrive, and `receive` has not given it yet.
  virtual bool is_receiving() const = 0;

  /// Every rank calls this once, after all its other calls.
  virtual void finish() = 0;
  /// Ends every rank.
  virtual void abort(int exit_code) = 0;

 protected:
  ~Transport() = default;
};

/// What the module exports as `imgfilt_start_mpi`.
using StartTransport = Transport* (*)(int usable_cores);

/// Loads the module and starts MPI.
Transport& start_transport();

}  // namespace imgfilt
