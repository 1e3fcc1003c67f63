CFLAGS = -O2 -Isrc
OBJECTS = run.o $(patsubst %.c,%.o,$(wildcard src/*.c))

run: $(OBJECTS)
	$(CC) -o $@ $(OBJECTS)

$(OBJECTS): $(wildcard src/*.h)
