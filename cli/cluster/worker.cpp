#include "cli/cluster/ranks.h"

#include <unistd.h>

#include <condition_variable>
#include <shared_mutex>
#include <thread>

namespace imgfilt {
namespace {

/// An input on its way from rank 0.
struct Arrival {
  Descriptor file;
  std::string error;
};

struct QueuedFile {
  Assignment assignment;
  Descriptor input;
};

/// The calling thread talks to rank 0. Each other thread takes one file at a time into the engine's
/// pool; while it waits for a file, the pool's own threads help with the files in progress.
class Worker {
 public:
  Worker(Transport& transport, const std::function<Options(KernelFiles)>& parse)
      : transport_(transport), parse_(parse), mailbox_(transport) {}

  void serve() {
    while (!mailbox_.all_stopped()) {
      mailbox_.collect([&](int /*from*/, Message& message) { take(message); });
      std::unique_lock lock(mutex_);
      for (const auto& send : std::exchange(sendings_, {})) sender_.add(0, send);
      lock.unlock();
      sender_.start();
      mailbox_.dispatch();
      mailbox_.rest();
    }
    std::unique_lock lock(mutex_);
    is_over_ = true;
    lock.unlock();
    changed_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

 private:
  void take(Message& message) {
    std::visit(Overloaded{
                   [&](Setup& setup) { start(setup); },
                   [&](Piece& piece) { store(piece); },
                   [&](Assignment& assignment) { queue(assignment); },
                   [&](Share& share) { peers_.take(0, std::move(share)); },
                   [&](Receipt& receipt) { let_go(receipt.index); },
                   [&](Stop&) { mailbox_.send(0, Stop{}); },
                   [](auto&) {},
               },
               message);
  }

  void start(Setup& setup) {
    const Outcome outcome = attempt([&](Outcome&) {
      if (setup.version != IMGFILT_VERSION)
        throw RunError("it runs another version of imgfilt, " IMGFILT_VERSION);
      options_ = parse_(std::move(setup.kernel_files));
      if (options_.fingerprint != setup.fingerprint)
        throw RunError("it was given other filters or options than rank 0");
      engine_ = std::make_unique<Engine>(engine_settings(options_, transport_.host_share()));
      engine_->check_backend();
      while (std::ssize(threads_) < engine_->threads()) threads_.emplace_back([this] { take_files(); });
    });
    mailbox_.send(0, Ready{static_cast<int>(threads_.size()), outcome.error});
  }

  void store(const Piece& piece) {
    Arrival& arrival = arriving_[piece.index];
    if (!arrival.error.empty()) return;
    arrival.error = attempt([&](Outcome&) {
                      if (!arrival.file) arrival.file = open_scratch_file();
                      if (!write_fully(arrival.file.get(), piece.bytes)) {
                        throw_system_error(fmt::format("rank {} cannot keep it in a temporary file (TMPDIR)",
                                                       transport_.rank()));
                      }
                    }).error;
  }

  void queue(Assignment& assignment) {
    if (!options_.shared_fs) store({assignment.index});  // an empty file comes in no pieces
    Arrival arrival = std::move(arriving_[assignment.index]);
    arriving_.erase(assignment.index);
    if (assignment.job.error.empty()) assignment.job.error = arrival.error;
    engine_->files = assignment.files;
    const std::scoped_lock lock(mutex_);
    queue_.push_back({std::move(assignment), std::move(arrival.file)});
    changed_.notify_one();
  }

  void let_go(std::uint64_t index) {
    const std::scoped_lock lock(mutex_);
    sealed_.extract(index).mapped().release();
  }

  void take_files() {
    for (std::unique_lock lock(mutex_);;) {
      changed_.wait(lock, [&] { return is_over_ || !queue_.empty(); });
      if (queue_.empty()) return;
      const QueuedFile file = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      if (const Assignment& own = file.assignment; own.is_divided) {
        const Round round{
            options_, own.action, {}, own.statistics, [](const Job&, const FileIdentity&, OutputFile&) {}};
        engine_->pool.run([&] { return peers_.perform(*engine_, round, own.job); });
      } else if (engine_->backend_has_failed()) {
        mailbox_.send(0, Withdrawal{file.assignment.index});
      } else {
        run_within_memory(file);
      }
      lock.lock();
    }
  }

  void run_within_memory(const QueuedFile& file) {
    try {
      const std::shared_lock shared(memory_);
      run(file);
    } catch (const MemoryBusy&) {
      const std::scoped_lock alone(memory_);
      run(file);
    }
  }

  void run(const QueuedFile& file) {
    const Assignment& assignment = file.assignment;
    const Job& job = assignment.job;
    Result result{assignment.index};
    std::shared_ptr<InputFile> filtered;
    const auto keep_for_rank_0 = [&](const Job&, const FileIdentity& input, OutputFile& output) {
      result.input = input;
      result.side_texts = output.side_texts;
      result.sealed_output = output.temporary_path();
      if (output.temporary_path().empty()) return;
      const std::scoped_lock lock(mutex_);
      sealed_[assignment.index].create(result.sealed_output, [&] { output.hand_over(); });
    };
    const Round round{options_, assignment.action, {}, assignment.statistics, keep_for_rank_0};
    const auto work_on_bytes = [&](Outcome& outcome) {
      if (!job.error.empty()) throw RunError(job.error);
      const Document document(InputFile(Descriptor(dup(file.input.get()))), options_.file.page,
                              assignment.side_files);
      Descriptor scratch = open_scratch_file();
      OutputFile output(Descriptor(dup(scratch.get())));
      output.assume_side_files(assignment.output_takes_side_files);
      perform(*engine_, round, job, document, output, outcome);
      result.side_texts = output.side_texts;
      if (assignment.action == Action::filter) filtered = std::make_shared<InputFile>(std::move(scratch));
    };
    result.outcome = engine_->pool.run(
        [&] { return options_.shared_fs ? perform_here(*engine_, round, job) : attempt(work_on_bytes); });
    if (!filtered) return mailbox_.send(0, std::move(result));
    const std::scoped_lock lock(mutex_);
    sendings_.emplace_back([this, filtered, result]() mutable {
      const Outcome sending = attempt([&](Outcome&) { mailbox_.send_pieces(0, result.index, *filtered); });
      if (sending.failed()) result.outcome = sending;
      mailbox_.send(0, std::move(result));
    });
  }

  Transport& transport_;
  const std::function<Options(KernelFiles)>& parse_;
  Mailbox mailbox_;
  RankPeers peers_{transport_, mailbox_};
  Options options_;
  std::unique_ptr<Engine> engine_;
  std::map<std::uint64_t, Arrival> arriving_;
  IoThreads sender_{1};
  std::shared_mutex memory_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<QueuedFile> queue_;
  std::vector<std::function<void()>> sendings_;
  std::map<std::uint64_t, TemporaryPath> sealed_;  // an interrupt removes those that rank 0 has not yet taken
  bool is_over_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace

void serve_as_worker(Transport& transport, const std::function<Options(KernelFiles)>& parse) {
  Worker worker(transport, parse);
  abort_on_failure(transport, [&] { worker.serve(); });
}

}  // namespace imgfilt
