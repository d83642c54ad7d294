// A fixed amount of work, for about two seconds. It prints how long that took.
package main

import (
	"fmt"
	"sort"
	"sync"
	"time"
)

func fill(numbers []int, seed int) {
	for i := range numbers {
		seed = seed*1103515245 + 12345
		numbers[i] = seed >> 8 & 0xffff
	}
}

// As in any server, some goroutines wait meanwhile.
func park() {
	var mutex sync.Mutex
	jobs, quit := make(chan int), make(chan int)
	mutex.Lock()
	go mutex.Lock()
	go func() { jobs <- 1 }()
	go func() {
		select {
		case jobs <- 2:
		case <-quit:
		}
	}()
}

func main() {
	park()
	start := time.Now()
	for round := 0; round < 2000; round++ {
		numbers := make([]int, 10000)
		fill(numbers, round)
		sort.Ints(numbers)
	}
	fmt.Println(time.Since(start).Seconds())
}
