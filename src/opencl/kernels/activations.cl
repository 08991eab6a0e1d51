// Functions of one real number. Those that are no usual activation come only with ALL_FUNCTIONS.

// As UnaryKind.
enum {
  IDENTITY,
  RELU,
  CLIP,
  LEAKY_RELU,
  THRESHOLDED_RELU,
  ELU,
  SIGMOID,
  HARD_SIGMOID,
  TANH,
  SILU,
  HARD_SWISH,
  GELU,
  GELU_TANH,
  SOFTPLUS,
  SOFTSIGN,
  MISH,
  LINEAR,
  ABS,
  NEGATE,
  SIGN,
  SQUARE,
  SQRT,
  RSQRT,
  RECIPROCAL,
  EXP,
  LOG,
  ERF,
  FLOOR,
  CEIL,
  ROUND,
  SIN,
  COS,
  TAN,
  ASIN,
  ACOS,
  ATAN,
  SINH,
  COSH,
  ASINH,
  ACOSH,
  ATANH,
  EXPM1,
  LOG1P
};

typedef struct {
  int kind;
  float alpha;
  float beta;
} Activation;

// Unlike fmax and fmin, these keep a NaN.
INLINE number larger(number a, number b) { return is_nan(a) || a > b ? a : b; }
INLINE number smaller(number a, number b) { return is_nan(a) || a < b ? a : b; }

INLINE number clip(number x, number low, number high) {
  const number raised = x < low ? low : x;
  return raised > high ? high : raised;
}

#ifdef INTEGERS

INLINE number activate_integer(number x, int kind, int type) {
  const bool negative = x < 0 && type != U64;
  switch (kind) {
    case RELU: return negative ? 0 : x;
    case ABS: return negative ? -(ulong)x : x;
    case NEGATE: return -(ulong)x;
    case SIGN: return negative ? -1 : x != 0;
    case SQUARE: return (ulong)x * x;
    default: return x;
  }
}

#else

#ifdef DOUBLES
#define CONSTANT(digits) digits
#else
#define CONSTANT(digits) digits##f
#endif

INLINE number sigmoid(number x) { return 1 / (1 + exp(-x)); }
INLINE number softplus(number x) { return larger(x, 0) + log1p(exp(-fabs(x))); }

OUTLINE number curve(number x, int kind, float alpha, float beta) {
  switch (kind) {
    case LEAKY_RELU: return x < 0 ? alpha * x : x;
    case THRESHOLDED_RELU: return x > alpha ? x : 0;
    case ELU: return x < 0 ? alpha * expm1(x) : x;
    case SIGMOID: return sigmoid(x);
    case HARD_SIGMOID: return clip(alpha * x + beta, 0, 1);
    case TANH: return tanh(x);
    case SILU: return x * sigmoid(x);
    case HARD_SWISH: return x * clip(x + 3, 0, 6) * CONSTANT(0.16666666666666667);
    case GELU: return x * erfc(x * -CONSTANT(0.70710678118654752)) / 2;
    case GELU_TANH:
      return x * sigmoid(CONSTANT(1.5957691216057307) * (x + CONSTANT(0.044715) * x * x * x));
    case SOFTPLUS: return softplus(x);
    case SOFTSIGN: return x / (1 + fabs(x));
    case MISH: return x * tanh(softplus(x));
    case LINEAR: return alpha * x + beta;
#ifdef ALL_FUNCTIONS
    case ABS: return fabs(x);
    case NEGATE: return -x;
    case SIGN: return x == 0 || isnan(x) ? x : copysign((number)1, x);
    case SQUARE: return x * x;
    case SQRT: return sqrt(x);
    case RSQRT: return 1 / sqrt(x);
    case RECIPROCAL: return 1 / x;
    case EXP: return exp(x);
    case LOG: return log(x);
    case ERF: return erf(x);
    case FLOOR: return floor(x);
    case CEIL: return ceil(x);
    case ROUND: return rint(x);
    case SIN: return sin(x);
    case COS: return cos(x);
    case TAN: return tan(x);
    case ASIN: return asin(x);
    case ACOS: return acos(x);
    case ATAN: return atan(x);
    case SINH: return sinh(x);
    case COSH: return cosh(x);
    case ASINH: return asinh(x);
    case ACOSH: return acosh(x);
    case ATANH: return atanh(x);
    case EXPM1: return expm1(x);
    case LOG1P: return log1p(x);
#endif
    default: return x;
  }
}

INLINE number clamping(number x, Activation f) {
  return clip(x,
              f.kind == CLIP   ? f.alpha
              : f.kind == RELU ? 0
                               : -INFINITY,
              f.kind == CLIP ? f.beta : INFINITY);
}

INLINE number activate(number x, Activation f) {
  return f.kind <= CLIP ? clamping(x, f) : curve(x, f.kind, f.alpha, f.beta);
}

INLINE number4 activate4(number4 x, Activation f) {
  if (f.kind <= CLIP) {
    return (number4)(clamping(x.x, f), clamping(x.y, f), clamping(x.z, f), clamping(x.w, f));
  }
  return (number4)(curve(x.x, f.kind, f.alpha, f.beta), curve(x.y, f.kind, f.alpha, f.beta),
                   curve(x.z, f.kind, f.alpha, f.beta), curve(x.w, f.kind, f.alpha, f.beta));
}

#endif
