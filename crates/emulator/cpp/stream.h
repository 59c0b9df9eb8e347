// A stream's queue. Nothing runs until the host waits for it, and then in the least kind order that
// the events allow, so that a missing wait between streams gives a wrong result.
#pragma once
#include <deque>
#include <functional>
#include <optional>
#include <vector>

namespace emulator {

class Stream;

// The end of what had been queued on a stream. It is also all that an event holds.
struct Mark {
  Stream* stream = nullptr;
  size_t position = 0;
};

struct Job {
  std::function<void()> work;
  Mark after;
};

using Graph = std::vector<Job>;

class Stream {
 public:
  // While there is one, jobs go there and do not run.
  std::optional<Graph> capture;

  void push(Job job) { capture ? capture->push_back(std::move(job)) : queue_.push_back(std::move(job)); }

  Mark end() { return {this, done_ + queue_.size()}; }

  // Runs the jobs before a mark. What they wait for on other streams goes first where it can.
  static void reach(Mark mark) {
    Stream* stream = mark.stream;
    if (is_reached(mark)) return;
    for (size_t i = 0; i < mark.position - stream->done_; i++) approach(stream->queue_[i].after);
    while (!is_reached(mark)) reach(stream->queue_.front().after), stream->step();
  }

 private:
  static bool is_reached(Mark mark) { return !mark.stream || mark.stream->done_ >= mark.position; }

  static void approach(Mark mark) {
    while (!is_reached(mark) && is_reached(mark.stream->queue_.front().after)) mark.stream->step();
  }

  void step() {
    if (queue_.front().work) queue_.front().work();
    queue_.pop_front(), done_++;
  }

  std::deque<Job> queue_;
  size_t done_ = 0;
};

}  // namespace emulator
