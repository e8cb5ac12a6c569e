# Builds the exported model as libnsm.a and libnsm.so. Link either with -lm.
ifeq ($(shell uname -m),x86_64)
CFLAGS ?= -O2 -march=native -mprefer-vector-width=512
else
CFLAGS ?= -O2 -mcpu=native
endif
override CFLAGS += -ffp-contract=fast -fno-math-errno -fPIC

all: libnsm.a libnsm.so

libnsm.a: nsm.o nsm_kernels.o
	$(AR) rcs $@ $^

# Its calls of its own functions must not go to another exported model of the same process.
libnsm.so: nsm.o nsm_kernels.o
	$(CC) $(LDFLAGS) -shared -Wl,-Bsymbolic -o $@ $^ -lm

.PHONY: all
