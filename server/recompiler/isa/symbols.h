#pragma once

#include <cstdint>
#include <string>

#include "common/request.h"

// LLVM's symbolic spellings of immediate fields. Each falls back to a number, as LLVM does.
namespace shaderd::symbols {

std::string wait_counts(uint16_t immediate);
std::string dependency_counts(uint16_t immediate, Chip chip);
std::string hardware_register(uint16_t immediate, Chip chip);
std::string message(uint16_t immediate);
std::string code_version(uint16_t immediate);
std::string swizzle(uint16_t offset);
std::string dpp_control(unsigned control);
std::string buffer_format(unsigned format);
std::string export_target(unsigned target);

}  // namespace shaderd::symbols
