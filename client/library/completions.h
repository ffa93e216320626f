#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "library/deadline.h"

namespace shaderd::library {

class Shader;

// The shaders whose compiles in the background have ended, in line for the program to ask. Each has a place
// made in advance, so posting needs no memory, and a program that never asks loses none.
class Completions {
 public:
  class Notice {
   public:
    Notice(Completions& line, Shader& shader) : line_(line), shader_(&shader) {}
    Notice(const Notice&) = delete;

    void post() noexcept;
    // For good, before the shader goes.
    void withdraw() noexcept;

   private:
    friend Completions;
    void leave_line() { spare_.splice(spare_.end(), line_.posted_, place_); }

    Completions& line_;
    Shader* shader_;
    std::list<Notice*> spare_{this};  // empty while it is in line
    const std::list<Notice*>::iterator place_ = spare_.begin();
  };

  // Null if there is none by the deadline.
  Shader* take(Deadline deadline);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Notice*> posted_;
};

}  // namespace shaderd::library
