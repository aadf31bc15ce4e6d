#include <deque>
#include <latch>

#include "cli/cluster/ranks.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

/// Rank 0's line to one worker of two threads, which answers at once that a file took it a millisecond.
class QuickWorker final : public Transport {
 public:
  int rank() const override { return 0; }
  int ranks() const override { return 2; }
  HostShare host_share() const override { return {}; }

  void send(int /*to*/, std::string bytes) override {
    std::string answer;
    int files = 0;
    for (const Message& message : unpack(std::move(bytes))) {
      if (std::holds_alternative<Setup>(message)) pack(Ready{2}, answer);
      if (std::holds_alternative<Stop>(message)) pack(Stop{}, answer);
      if (const auto* assignment = std::get_if<Assignment>(&message)) {
        pack(imgfilt::Result{assignment->index, {.seconds = 0.001}}, answer);
        ++files;
      }
    }
    if (files > 0) groups.push_back(files);
    if (!answer.empty()) answers_.push_back(std::move(answer));
  }
  std::size_t unsent(int /*to*/) override { return 0; }

  std::optional<Envelope> receive() override {
    if (answers_.empty()) return std::nullopt;
    Envelope envelope{1, std::move(answers_.front())};
    answers_.pop_front();
    return envelope;
  }
  bool is_receiving() const override { return false; }

  void finish() override {}
  void abort(int /*exit_code*/) override { std::abort(); }

  std::vector<int> groups;  // the files of each message

 private:
  std::deque<std::string> answers_;
};

TEST_CASE("rank 0 hands out files in groups, ahead of need, and ever fewer towards the end") {
  constexpr int kFiles = 2000;
  Options options;
  options.shared_fs = options.quiet = true;
  std::vector<Job> jobs(kFiles, {.error = "it is not there", .has_regular_input = true});
  // A pipe is never sent. Rank 0's own thread stays at it, so the worker gets all the others.
  jobs[0].has_regular_input = false;
  std::latch others(kFiles - 1);
  const auto done = [&](std::size_t /*index*/, const Outcome& outcome) {
    outcome.rank == 0 ? others.wait() : others.count_down();
  };
  QuickWorker worker;
  {
    Engine engine(engine_settings(options, {}));
    Coordinator coordinator(worker);
    coordinator.start_workers(options);
    coordinator.run(engine, {options, Action::find_maximum, pointers_to(jobs), {}, {}, done});
  }
  CHECK(worker.groups.front() == 4);  // until it knows how long a file takes, one spare for each thread
  CHECK(worker.groups.size() < kFiles / 40);
  CHECK(worker.groups.back() <= 4);
}

}  // namespace
}  // namespace imgfilt::test
