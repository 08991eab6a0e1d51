#pragma once

#include <flatbuffers/flatbuffers.h>

#include <optional>
#include <span>
#include <string_view>

#include "core/errors.hpp"
#include "core/limits.hpp"

namespace foveal::tflite {

struct File {
  // A larger file keeps its weights after the tables.
  explicit File(std::string_view content)
      : verifier(reinterpret_cast<const uint8_t*>(content.data()),
                 std::min<size_t>(content.size(), INT32_MAX - 1), 64, 1 << 24),
        bytes_left(4 * std::ssize(content) + max_repeated_bytes) {}

  void count_read(int64_t bytes) {
    if ((bytes_left -= bytes) < 0) {
      unsupported("its shared parts expand by more than {} MiB", max_repeated_bytes >> 20);
    }
  }

  flatbuffers::Verifier verifier;
  // Any number of tables may point to one list.
  int64_t bytes_left;
};

// A table whose fields are asked for by number. Each passes the verifier before it is read.
class Table {
 public:
  static Table root(File& file, const uint8_t* content) {
    const flatbuffers::uoffset_t offset = file.verifier.VerifyOffset(0);
    check(offset != 0);
    return {file, reinterpret_cast<const flatbuffers::Table*>(content + offset)};
  }

  template <class T>
  std::optional<T> scalar(int field) const {
    check(table_->VerifyField<T>(file_->verifier, slot(field), sizeof(T)));
    return table_->CheckField(slot(field)) ? std::optional(table_->GetField<T>(slot(field), 0))
                                           : std::nullopt;
  }

  // Empty if it is missing, as are the next three.
  std::string_view bytes(int field) const {
    const auto* list = verified<uint8_t>(field);
    return list == nullptr
               ? std::string_view()
               : std::string_view(reinterpret_cast<const char*>(list->Data()), list->size());
  }

  // The elements need not be aligned.
  template <class T>
  std::vector<T> list(int field) const {
    const auto* stored = verified<T>(field);
    std::vector<T> values(stored == nullptr ? 0 : stored->size());
    if (!values.empty()) std::memcpy(values.data(), stored->Data(), values.size() * sizeof(T));
    return values;
  }

  std::vector<Table> tables(int field) const {
    const auto* stored = verified<flatbuffers::Offset<flatbuffers::Table>>(field);
    std::vector<Table> all;
    for (flatbuffers::uoffset_t i = 0; stored != nullptr && i < stored->size(); ++i) {
      check(file_->verifier.VerifyOffset(stored->Data() + i * sizeof(flatbuffers::uoffset_t), 0) !=
            0);
      all.push_back({*file_, stored->Get(i)});
    }
    return all;
  }

  std::optional<Table> table(int field) const {
    const auto* stored = pointer<flatbuffers::Table>(field);
    return stored == nullptr ? std::nullopt : std::optional(Table(*file_, stored));
  }

  static void check(bool holds) {
    if (!holds) invalid("the TFLite file is truncated or damaged");
  }

 private:
  Table(File& file, const flatbuffers::Table* table) : file_(&file), table_(table) {
    check(table->VerifyTableStart(file.verifier) && file.verifier.EndTable());
  }

  static flatbuffers::voffset_t slot(int field) {
    return static_cast<flatbuffers::voffset_t>(4 + 2 * field);
  }

  template <class T>
  const T* pointer(int field) const {
    check(table_->VerifyOffset(file_->verifier, slot(field)));
    return table_->GetPointer<const T*>(slot(field));
  }

  template <class T>
  const flatbuffers::Vector<T>* verified(int field) const {
    const auto* stored = pointer<flatbuffers::Vector<T>>(field);
    check(file_->verifier.VerifyVector(stored));
    if (stored != nullptr) file_->count_read(int64_t{sizeof(T)} * stored->size());
    return stored;
  }

  File* file_;
  const flatbuffers::Table* table_;
};

}  // namespace foveal::tflite
