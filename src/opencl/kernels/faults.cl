// The first kernel to meet invalid data describes it here, as in faults.hpp.

enum {
  NO_FAULT,
  BAD_INDEX,
  BAD_ROI_BATCH,
  BAD_ROI_COORDINATE,
  BAD_LENGTH,
  BAD_MATRIX_ENTRY,
  SINGULAR_MATRIX
};

typedef struct {
  int kind;
  int step;
  long place;
  long limit;
  float value;
  int unused;
} Fault;

#define FAULT_LOG global Fault *fault_log, int fault_step
#define REPORT(kind, place, limit, value) report(fault_log, fault_step, kind, place, limit, value)

INLINE void report(global Fault* log, int step, int kind, long place, long limit, float value) {
  if (atomic_cmpxchg(&log->kind, NO_FAULT, kind) != NO_FAULT) return;
  log->step = step;
  log->place = place;
  log->limit = limit;
  log->value = value;
}
