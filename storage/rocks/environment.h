// What one database gets from the machine: files, a thread and a clock.
#pragma once

#include <rocksdb/env.h>

#include <memory>

#include "storage/rocks/file_view.h"
#include "storage/rocks/worker.h"

namespace berth::storage {

class Environment final : public rocksdb::EnvWrapper {
 public:
  Environment(const Directory& directory, const BadTails& bad_tails)
      : Environment(FileView::Of(directory, bad_tails), directory.platform().clock) {}

  FileView& files() const { return *files_; }
  Worker& worker() { return worker_; }

  void Schedule(void (*run)(void*), void* argument, Priority priority, void* tag, void (*cancel)(void*)) override {
    worker_.Add({.run = run, .cancel = cancel, .argument = argument, .tag = tag, .priority = priority});
  }
  int UnSchedule(void* tag, Priority priority) override { return worker_.Cancel(tag, priority); }
  int GetBackgroundThreads(Priority priority) override { return priority == HIGH || priority == LOW ? 1 : 0; }
  void IncBackgroundThreadsIfNeeded(int, Priority) override {}

 private:
  Environment(const std::shared_ptr<FileView>& files, const std::shared_ptr<rocksdb::SystemClock>& clock)
      : EnvWrapper(rocksdb::NewCompositeEnv(files)), files_(files) {
    file_system_ = files;
    system_clock_ = clock ? clock : target()->GetSystemClock();
  }

  const std::shared_ptr<FileView> files_;
  Worker worker_;
};

}  // namespace berth::storage
