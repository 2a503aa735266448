// The thread on which one database flushes and compacts.
//
// It takes the place of RocksDB's own pool, whose threads abort the process when a job runs out of memory, take the
// host's signals, and are shared with any other RocksDB that the host has. It starts with the first job.
#pragma once

#include <rocksdb/env.h>

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

namespace berth::storage {

class Worker {
 public:
  // As in rocksdb::Env::Schedule. Flushes have the priority HIGH.
  struct Job {
    void (*run)(void*);
    void (*cancel)(void*);
    void* argument;
    void* tag;
    rocksdb::Env::Priority priority;
  };

  ~Worker() { Join(); }

  // Jobs run in the order in which they came, so that flushes cannot starve compactions.
  void Add(const Job& job);
  // Cancels the matching jobs that have not begun, and returns how many there were.
  int Cancel(void* tag, rocksdb::Env::Priority priority);
  // Returns when no flush is queued or running, or when none can run any more.
  void AwaitFlushes();

  // No further job begins.
  void Stop(const char* cause);
  // Stops, and waits for the job that is running.
  void Join();

  // Why it has stopped, or null.
  const char* stop_cause() const;
  // Whether a job ended in an exception. RocksDB then still counts it as running.
  bool job_threw() const;

 private:
  void RunJobs();

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Job> jobs_;
  bool flushing_ = false;
  const char* stop_cause_ = nullptr;
  bool job_threw_ = false;
  std::thread thread_;
};

}  // namespace berth::storage
