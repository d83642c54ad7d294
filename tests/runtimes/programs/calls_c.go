// Computes in C and in Go by turns.
package main

/*
__attribute__((noinline)) static unsigned long churn(unsigned long x)
{
    for (volatile int i = 0; i < 300000; i++)
        x = x * 3 + 1;
    return x;
}
*/
import "C"

var sink uint64

//go:noinline
func inC() { sink += uint64(C.churn(C.ulong(sink))) }

func mix(x uint64) uint64 {
	for i := 0; i < 300000; i++ {
		x = x*6364136223846793005 + 1
	}
	return x
}

//go:noinline
func inGo() { sink += mix(sink) }

func main() {
	for i := 0; i < 800; i++ {
		inC()
		inGo()
	}
}
