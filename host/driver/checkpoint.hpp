// A checkpoint file: its header and checksum, and the schedule of saves. The caller supplies the contents.
#pragma once

#include "host/core/monitor.hpp"
#include "host/io/archive.hpp"
#include "host/io/checkpoint_files.hpp"
#include "host/io/output_file.hpp"

namespace manychain {

// The saved run cannot continue under this configuration. The message completes "the checkpoint FILE ...".
struct CheckpointMismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Checkpoint {
 public:
  // With no file in the options, nothing is loaded or saved. Throws InputError if it cannot be written, or if
  // another run is using it.
  Checkpoint(const RunOptions& options, Archive::Serializer serializer);

  // False if there is no file yet. Throws InputError if it is invalid, or the serializer throws
  // CheckpointMismatch.
  bool load() const { return read(serializer_); }
  bool read(const Archive::Serializer& serializer) const;

  // Saves if that is due or has been requested.
  void note_progress();

  // Does nothing if there has been no progress since the last save.
  void save();

  // Saves and disables further saves, for a run that is about to diverge from an uninterrupted one.
  void save_last();

  // Whether the file holds a run that was stopped or ran out of time.
  bool is_resumable() const { return has_file_ && is_closed_; }

 private:
  [[noreturn]] void throw_input_error(const std::string& cause) const;

  std::string path_;
  std::optional<double> interval_;
  std::atomic<bool>* save_request_;
  std::optional<CheckpointLock> lock_;
  std::optional<OutputFile> file_;
  Archive::Serializer serializer_;
  Stopwatch stopwatch_;
  double next_save_time_ = 0;
  bool has_file_ = false;
  bool has_progress_ = false;
  bool is_closed_ = false;
};

}  // namespace manychain
