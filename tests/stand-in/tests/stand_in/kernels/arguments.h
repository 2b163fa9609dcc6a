typedef unsigned long long u64;

struct Arguments {
    u64* output;
    const u64* input;
    unsigned count;
    unsigned sizes[3];
};
