// SPIRV-Tools 2023.1 searches its grammar tables again for each instruction and operand in each of its
// passes, which is a tenth of the validator's time. The linker's --wrap sends those calls through here.
// The tables are constant, so answers keep. A release without these functions never calls this file.

#include <spirv-tools/libspirv.h>

#include <array>

namespace shaderd::worker {

using Entry = const void*;

spv_result_t search_opcode(spv_target_env, const void* table, uint32_t opcode,
                           Entry* found) asm("__real_" SHADERD_OPCODE_LOOKUP) __attribute__((weak));
spv_result_t search_operand(spv_target_env, const void* table, spv_operand_type_t, uint32_t value,
                            Entry* found) asm("__real_" SHADERD_OPERAND_LOOKUP) __attribute__((weak));

spv_result_t find_opcode(spv_target_env, const void* table, uint32_t opcode,
                         Entry* found) asm("__wrap_" SHADERD_OPCODE_LOOKUP);
spv_result_t find_operand(spv_target_env, const void* table, spv_operand_type_t, uint32_t value,
                          Entry* found) asm("__wrap_" SHADERD_OPERAND_LOOKUP);

namespace {

struct Question {
  const void* table;
  spv_target_env environment;
  spv_operand_type_t type;  // none for an opcode
  uint32_t value;

  bool operator==(const Question&) const = default;
};

template <typename Search>
spv_result_t remembered(const Question& question, Entry* found, Search search) {
  struct Answer {
    Question question;
    spv_result_t result;
    Entry entry;
  };
  static std::array<Answer, 512> answers{};  // a worker has one thread
  Answer& answer = answers[(question.type * 67 + question.value) % answers.size()];
  if (answer.question != question) {
    answer.result = search(&answer.entry);
    answer.question = question;
  }
  if (answer.result == SPV_SUCCESS) *found = answer.entry;
  return answer.result;
}

}  // namespace

spv_result_t find_opcode(spv_target_env environment, const void* table, uint32_t opcode, Entry* found) {
  return remembered({table, environment, SPV_OPERAND_TYPE_NONE, opcode}, found,
                    [&](Entry* entry) { return search_opcode(environment, table, opcode, entry); });
}

spv_result_t find_operand(spv_target_env environment, const void* table, spv_operand_type_t type,
                          uint32_t value, Entry* found) {
  return remembered({table, environment, type, value}, found,
                    [&](Entry* entry) { return search_operand(environment, table, type, value, entry); });
}

}  // namespace shaderd::worker
