/// \file
/// Foveal for C99, and for other languages' foreign function interfaces. docs/c.md has examples.
///
/// **Errors.** Every function that can fail returns a ::foveal_status, and foveal_error_message()
/// then names the cause. A failed call sets its results to null or 0, and leaves nothing to free.
/// A null handle is an error, except to the `_free` functions, which ignore it.
///
/// **Ownership.** A result of type `foveal_x**` is a new handle, which the caller frees once, with
/// `foveal_x_free`. Handles may be freed in any order, since each keeps what it needs of the
/// others. Strings, arrays and ports that a function returns are borrowed: they last until the
/// handle that they came from is changed or freed. A result that is no new handle may be skipped by
/// passing null. Arguments are copied, except for the elements that a view names.
///
/// **Threads.** Any number of threads may use a handle at once through `const` parameters. A call
/// that takes it without `const` must be its only user, on any thread. Arrays of tensors count as
/// `const`. Nothing guards a tensor's elements, and a state serves one run at a time.
///
/// **Compatibility.** Only numbers and pointers cross this interface. Later versions add functions
/// and constants, and change none.

#ifndef FOVEAL_FOVEAL_H
#define FOVEAL_FOVEAL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming)

/// FOVEAL_OK, or the kind of an error.
typedef int32_t foveal_status;
enum {
  FOVEAL_OK = 0,
  FOVEAL_ERROR_INVALID = 1,      ///< The call makes no sense: a wrong shape, a damaged file.
  FOVEAL_ERROR_UNSUPPORTED = 2,  ///< It makes sense, but Foveal or this device cannot do it.
  FOVEAL_ERROR_IO = 3,           ///< A file could not be read.
  FOVEAL_ERROR_DEVICE = 4,       ///< Memory has run out, or a driver is missing or has failed.
  FOVEAL_ERROR_INTERNAL = 5      ///< A fault in Foveal.
};

/// The type of a tensor's elements.
typedef int32_t foveal_type;
enum {
  FOVEAL_NO_TYPE = 0,  ///< As an option, it leaves the type to the operator.
  FOVEAL_F32 = 1,
  FOVEAL_F16 = 2,
  FOVEAL_BF16 = 3,
  FOVEAL_F64 = 4,
  FOVEAL_I8 = 5,
  FOVEAL_U8 = 6,
  FOVEAL_I16 = 7,
  FOVEAL_U16 = 8,
  FOVEAL_I32 = 9,
  FOVEAL_U32 = 10,
  FOVEAL_I64 = 11,
  FOVEAL_U64 = 12,
  FOVEAL_BOOL = 13,     ///< One byte, which must be 0 or 1.
  FOVEAL_KEYPOINT = 14  ///< A ::foveal_keypoint.
};

/// What a product of f32 may use: see foveal::Precision.
typedef int32_t foveal_precision;
enum { FOVEAL_PRECISION_FULL = 0, FOVEAL_PRECISION_STRICT = 1, FOVEAL_PRECISION_FAST = 2 };

/// What an option holds, and so which functions set and get it.
typedef int32_t foveal_option_kind;
enum {
  FOVEAL_OPTION_BOOL = 1,  ///< One integer, 0 or 1.
  FOVEAL_OPTION_TYPE = 2,  ///< One integer, a ::foveal_type.
  FOVEAL_OPTION_INT = 3,
  FOVEAL_OPTION_INTS = 4,
  FOVEAL_OPTION_REAL = 5,
  FOVEAL_OPTION_REALS = 6,
  FOVEAL_OPTION_WORD = 7,  ///< One of foveal_op_option_words().
  FOVEAL_OPTION_QUANTIZATION = 8
};

enum {
  FOVEAL_MAX_RANK = 8,
  FOVEAL_ANY = -1,        ///< A port's size or rank that is not known until a run.
  FOVEAL_PER_TENSOR = -1  ///< The axis of a quantization that has one scale.
};

typedef struct foveal_keypoint {
  int32_t x;
  int32_t y;
  float strength;
  float scale;
  float orientation;
  int32_t tracking_status;  ///< 0 once a tracker has lost the point.
  float error;
} foveal_keypoint;

/// Where operators and models run.
typedef struct foveal_device foveal_device;
/// An array, over the caller's memory or its own.
typedef struct foveal_tensor foveal_tensor;
/// A network, ready to run.
typedef struct foveal_model foveal_model;
/// An input or output, as its model declares it.
typedef struct foveal_port foveal_port;
/// What one stream of a model's runs remembers.
typedef struct foveal_state foveal_state;
/// The inputs, options and results of a model's runs. Threads that share a model have one each.
typedef struct foveal_request foveal_request;
/// An operator's name and options.
typedef struct foveal_op foveal_op;
/// An op that is configured for a device and for tensors of one form, to run many times.
typedef struct foveal_operator foveal_operator;

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/// As in "0.1.0".
const char* foveal_version(void);

/// The cause of this thread's latest failure, or "" if it has had none. It lasts until the next
/// failure on this thread, and is cut at 4095 bytes.
const char* foveal_error_message(void);

/// \name Devices
/// \{

/// The CPU, each OpenCL device, and the reference. The lists last as long as the process.
foveal_status foveal_list_devices(const char* const** names, const char* const** descriptions,
                                  size_t* count);

/// `name` is "cpu", "opencl", "opencl:N" or "reference". With 0 `threads` the CPU uses the pool
/// that all such devices share, which has a thread for each core.
foveal_status foveal_device_create(const char* name, int32_t threads, foveal_precision precision,
                                   foveal_device** device);
void foveal_device_free(foveal_device* device);

/// A name that opens this device again.
foveal_status foveal_device_name(const foveal_device* device, const char** name);
/// The hardware, for people to read.
foveal_status foveal_device_description(const foveal_device* device, const char** description);
foveal_status foveal_device_threads(const foveal_device* device, int32_t* threads);
foveal_status foveal_device_precision(const foveal_device* device, foveal_precision* precision);
/// Waits for work whose outputs are in the device's memory. Any other has ended on return.
foveal_status foveal_device_finish(const foveal_device* device);

/// \}
/// \name Tensors
/// Shapes are written outermost first. Strides count elements, and may be 0 or negative.
/// \{

/// In bytes.
foveal_status foveal_type_size(foveal_type type, size_t* size);

/// Allocates a dense tensor of zeros on the host.
foveal_status foveal_tensor_create(foveal_type type, const int64_t* shape, size_t rank,
                                   foveal_tensor** tensor);
/// Views the caller's memory, in which `data` is element [0, 0, ...]. Null `strides` mean dense.
/// The memory must last through each call that reads or writes the elements, as do the runs of a
/// request that was given the view.
foveal_status foveal_tensor_view(void* data, foveal_type type, const int64_t* shape,
                                 const int64_t* strides, size_t rank, foveal_tensor** tensor);
/// The same, for memory that must not be written.
foveal_status foveal_tensor_view_const(const void* data, foveal_type type, const int64_t* shape,
                                       const int64_t* strides, size_t rank, foveal_tensor** tensor);
/// A dense copy on the host, of a tensor that may be anywhere.
foveal_status foveal_tensor_clone(const foveal_tensor* tensor, foveal_tensor** copy);
/// A handle to the same elements if they are in the device's memory, or else to a copy there.
foveal_status foveal_tensor_to_device(const foveal_tensor* tensor, const foveal_device* device,
                                      foveal_tensor** result);
void foveal_tensor_free(foveal_tensor* tensor);

/// Overwrites the elements with those of a tensor of the same type and shape, wherever each is.
foveal_status foveal_tensor_copy(const foveal_tensor* destination, const foveal_tensor* source);

/// Makes the integers stand for scale × (stored − zero point). There is one scale for each index of
/// `axis`, or one for FOVEAL_PER_TENSOR. Null `zero_points` are all 0, and a `count` of 0 makes the
/// integers plain. Requests and operators that already have the tensor are not affected.
foveal_status foveal_tensor_set_quantization(foveal_tensor* tensor, int32_t axis,
                                             const float* scales, const int32_t* zero_points,
                                             size_t count);
/// `count` is 0 unless it is quantized.
foveal_status foveal_tensor_quantization(const foveal_tensor* tensor, int32_t* axis,
                                         const float** scales, const int32_t** zero_points,
                                         size_t* count);

foveal_status foveal_tensor_type(const foveal_tensor* tensor, foveal_type* type);
foveal_status foveal_tensor_shape(const foveal_tensor* tensor, const int64_t** shape,
                                  const int64_t** strides, size_t* rank);
foveal_status foveal_tensor_elements(const foveal_tensor* tensor, int64_t* count);
/// These two give 0 or 1.
foveal_status foveal_tensor_is_writable(const foveal_tensor* tensor, int32_t* is_writable);
foveal_status foveal_tensor_is_on_host(const foveal_tensor* tensor, int32_t* is_on_host);
/// The address of element [0, 0, ...]. It is an error unless the tensor is on the host.
foveal_status foveal_tensor_data(const foveal_tensor* tensor, const void** data);
/// The same, and an error if the tensor is read-only.
foveal_status foveal_tensor_writable_data(const foveal_tensor* tensor, void** data);

/// \}
/// \name Models
/// \{

/// Loads an ONNX or TFLite file. `signature` chooses among a TFLite file's, and may be null.
foveal_status foveal_model_load(const char* path, const foveal_device* device,
                                const char* signature, foveal_model** model);
/// The same, from a file's content, which the caller may free on return.
foveal_status foveal_model_load_bytes(const void* content, size_t size, const foveal_device* device,
                                      const char* signature, foveal_model** model);
void foveal_model_free(foveal_model* model);

foveal_status foveal_model_inputs(const foveal_model* model, const foveal_port* const** ports,
                                  size_t* count);
foveal_status foveal_model_outputs(const foveal_model* model, const foveal_port* const** ports,
                                   size_t* count);
/// An ONNX model's metadata_props, or those of a TFLite file's metadata that are text.
foveal_status foveal_model_metadata(const foveal_model* model, const char* const** keys,
                                    const char* const** values, size_t* count);
/// The names of all a TFLite file's signatures.
foveal_status foveal_model_signatures(const foveal_model* model, const char* const** names,
                                      size_t* count);
/// 1 if it has variables, which last from run to run. Each run then needs a state.
foveal_status foveal_model_is_stateful(const foveal_model* model, int32_t* is_stateful);

foveal_status foveal_port_name(const foveal_port* port, const char** name);
/// A second name that is accepted for it, as a TFLite signature gives, or "".
foveal_status foveal_port_alias(const foveal_port* port, const char** alias);
/// FOVEAL_NO_TYPE for an output whose type the model does not declare.
foveal_status foveal_port_type(const foveal_port* port, foveal_type* type);
/// A free axis has the size FOVEAL_ANY, and one without a name has "". If the model does not even
/// declare the rank, that is FOVEAL_ANY.
foveal_status foveal_port_shape(const foveal_port* port, const int64_t** shape,
                                const char* const** axis_names, int32_t* rank);
/// As foveal_tensor_quantization().
foveal_status foveal_port_quantization(const foveal_port* port, int32_t* axis, const float** scales,
                                       const int32_t** zero_points, size_t* count);

/// A state holds the model's variables, and makes each of `outputs` the next run's input of the
/// name beside it in `inputs`. See foveal::Model::new_state for how those begin.
foveal_status foveal_state_create(const foveal_model* model, const char* const* outputs,
                                  const char* const* inputs, size_t count, foveal_state** state);
void foveal_state_free(foveal_state* state);
/// Forgets all runs.
foveal_status foveal_state_reset(foveal_state* state);

/// \}
/// \name Running a model
/// What is set on a request holds for all its later runs.
/// \{

foveal_status foveal_request_create(const foveal_model* model, foveal_request** request);
void foveal_request_free(foveal_request* request);

/// Each run reads the tensor's elements anew. Its sizes decide those of the free axes.
foveal_status foveal_request_set_input(foveal_request* request, const char* name,
                                       const foveal_tensor* tensor);
/// Takes an input back, so that the state supplies it.
foveal_status foveal_request_unset_input(foveal_request* request, const char* name);
/// Runs write this output into the tensor, which must have its type and shape. After a failed run
/// the elements are unspecified.
foveal_status foveal_request_set_output(foveal_request* request, const char* name,
                                        const foveal_tensor* tensor);
/// Runs allocate this output again.
foveal_status foveal_request_unset_output(foveal_request* request, const char* name);
/// Runs compute only these outputs, and those that are set. A `count` of 0 chooses all again.
foveal_status foveal_request_choose_outputs(foveal_request* request, const char* const* names,
                                            size_t count);
/// Runs continue this state's stream. One that fails leaves it as it was.
foveal_status foveal_request_set_state(foveal_request* request, const foveal_state* state);
/// For a model that draws random numbers: runs with one seed draw the same.
foveal_status foveal_request_set_seed(foveal_request* request, uint64_t seed);

foveal_status foveal_request_run(foveal_request* request);
/// A result of the latest run. Later runs leave it as it is, unless it is an output that was set.
/// It is on the host, unless the first input is on the model's device. One that a state feeds back
/// is read-only, and may be strided. Any other that the run allocated is dense.
foveal_status foveal_request_output(const foveal_request* request, const char* name,
                                    foveal_tensor** tensor);

/// \}
/// \name Operators and their options
/// Each is a struct in foveal/ops/ or foveal/vision/, whose `name` and members are the names here,
/// and whose comments say what they mean. Lists of names and words last as long as the process.
/// \{

foveal_status foveal_list_ops(const char* const** names, size_t* count);

/// With its default options. `name` is one of foveal_list_ops(), as in "vision.gaussian_blur".
foveal_status foveal_op_create(const char* name, foveal_op** op);
/// `op` as it is now, for quantized tensors: see foveal::Quantized. The new op's options are the
/// "quantization" and the "type" of its result.
foveal_status foveal_op_quantized(const foveal_op* op, foveal_op** quantized);
void foveal_op_free(foveal_op* op);

/// An optional one ends in '?', and one that stands for several in '*'.
foveal_status foveal_op_input_names(const foveal_op* op, const char* const** names, size_t* count);
/// An activation is a word, with "NAME.alpha" and "NAME.beta" beside it. A grid of taps is
/// "NAME.size" and "NAME.values".
foveal_status foveal_op_option_names(const foveal_op* op, const char* const** names, size_t* count);
foveal_status foveal_op_option_kind(const foveal_op* op, const char* option,
                                    foveal_option_kind* kind);
/// What a FOVEAL_OPTION_WORD may be. They end with "" if it is optional.
foveal_status foveal_op_option_words(const foveal_op* op, const char* option,
                                     const char* const** words, size_t* count);

/// These four each set any option that is numbers, unless a value is out of its range, or has a
/// fraction where integers are needed. Pairs are written flat, and sizes as height and width. One
/// number stands for all of a fixed count, and no number empties a list or an optional value.
foveal_status foveal_op_set_int(foveal_op* op, const char* option, int64_t value);
foveal_status foveal_op_set_real(foveal_op* op, const char* option, double value);
foveal_status foveal_op_set_ints(foveal_op* op, const char* option, const int64_t* values,
                                 size_t count);
foveal_status foveal_op_set_reals(foveal_op* op, const char* option, const double* values,
                                  size_t count);
foveal_status foveal_op_set_word(foveal_op* op, const char* option, const char* word);
/// As foveal_tensor_set_quantization().
foveal_status foveal_op_set_quantization(foveal_op* op, const char* option, int32_t axis,
                                         const float* scales, const int32_t* zero_points,
                                         size_t count);

/// These two copy up to `capacity` of an option's numbers, and tell how many it has.
foveal_status foveal_op_get_ints(const foveal_op* op, const char* option, int64_t* values,
                                 size_t capacity, size_t* count);
foveal_status foveal_op_get_reals(const foveal_op* op, const char* option, double* values,
                                  size_t capacity, size_t* count);
foveal_status foveal_op_get_word(const foveal_op* op, const char* option, const char** word);
/// As foveal_tensor_quantization().
foveal_status foveal_op_get_quantization(const foveal_op* op, const char* option, int32_t* axis,
                                         const float** scales, const int32_t** zero_points,
                                         size_t* count);

/// \}
/// \name Running an operator
/// Inputs come in the order of foveal_op_input_names(). An optional one is left out as null, or by
/// a shorter count. `output_count` must be the number that the operator gives.
/// \{

/// Validates, configures and runs. It fills `outputs` with new handles to dense tensors, which are
/// where the first input is.
foveal_status foveal_compute(const foveal_op* op, const foveal_device* device,
                             foveal_tensor* const* inputs, size_t input_count,
                             foveal_tensor** outputs, size_t output_count);
/// The same, into the caller's tensors, which may overlap the inputs in any way.
foveal_status foveal_compute_into(const foveal_op* op, const foveal_device* device,
                                  foveal_tensor* const* inputs, size_t input_count,
                                  foveal_tensor* const* outputs, size_t output_count);

/// Configures `op` for tensors like these. Bit i of `constants` says that input i, on the host, is
/// the same in every run, as weights are: it is packed once, and its elements must last, unchanged,
/// as long as the operator. Give `outputs` only if they are strided, or not where the first input
/// is.
foveal_status foveal_operator_create(const foveal_op* op, const foveal_device* device,
                                     foveal_tensor* const* inputs, size_t input_count,
                                     uint64_t constants, foveal_tensor* const* outputs,
                                     size_t output_count, foveal_operator** configured);
void foveal_operator_free(foveal_operator* configured);

foveal_status foveal_operator_output_count(const foveal_operator* configured, size_t* count);
/// Fills `outputs` with new handles to tensors that foveal_operator_run() accepts.
foveal_status foveal_operator_make_outputs(const foveal_operator* configured,
                                           foveal_tensor** outputs, size_t output_count);
/// Allocates nothing. The tensors must be as configured, strides too, and constants may be left
/// out. An output must not overlap an input, unless it is that input and the op can run in place.
foveal_status foveal_operator_run(foveal_operator* configured, foveal_tensor* const* inputs,
                                  size_t input_count, foveal_tensor* const* outputs,
                                  size_t output_count);

/// \}

#ifdef __GNUC__
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
