// Usage: scenes SCENE SECONDS [PPROF_FILE]
// It prints a line once the scene has begun.
package main

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"time"
)

var sink uint64

func mix(x uint64, rounds int) uint64 {
	for i := 0; i < rounds; i++ {
		x = x*6364136223846793005 + 1 // mix's line
	}
	return x
}

//go:noinline
func heavy() { sink += mix(sink, 300000) } // heavy's line

//go:noinline
func light() { sink += mix(sink, 100000) }

type node struct {
	left, right *node
}

//go:noinline
func grow(depth int) *node {
	if depth == 0 {
		return &node{}
	}
	return &node{grow(depth - 1), grow(depth - 1)}
}

//go:noinline
func descend(depth int) int {
	var pad [64]int
	if depth > 0 {
		pad[depth%64] = descend(depth - 1)
	}
	return pad[sink%64]
}

//go:noinline
func tell() {
	for i := 0; i < 3000; i++ {
		sink += uint64(time.Now().UnixNano())
	}
}

func forever(count int, work func()) {
	for i := 0; i < count; i++ {
		go func() {
			for {
				work()
			}
		}()
	}
}

type account struct {
	mutex sync.Mutex
	table sync.RWMutex
}

func (a *account) deposit(work func()) {
	a.mutex.Lock() // deposit's line
	defer a.mutex.Unlock()
	work()
}

func (a *account) lookUp() {
	a.table.RLock()
	a.table.RUnlock()
	time.Sleep(time.Millisecond)
}

func (a *account) reload() {
	a.table.Lock()
	audit()
	a.table.Unlock()
}

//go:noinline
func audit() { time.Sleep(5 * time.Millisecond) }

func worker(jobs chan int, work func()) {
	for range jobs {
		work()
	}
}

func pool(workers int, work func()) chan int {
	jobs := make(chan int, 4)
	for i := 0; i < workers; i++ {
		go worker(jobs, work)
	}
	return jobs
}

//go:noinline
func order(jobs chan int) { jobs <- 1 }

//go:noinline
func orderOrQuit(jobs, quit chan int) {
	select {
	case <-quit:
	case jobs <- 1:
	}
}

//go:noinline
func admit(tickets chan int) {
	tickets <- 1
	audit()
	<-tickets
}

//go:noinline
func borrow(connections chan int) {
	connection := <-connections
	audit()
	connections <- connection
}

func echo(connection net.Conn) {
	buffer := make([]byte, 1)
	for {
		connection.Read(buffer)
		connection.Write(buffer)
	}
}

func leak() { make(chan int) <- 1 }

// Idle connections, a few requests, a pool with room, a lock that is seldom taken, a generator
// that is always ahead, and goroutines that were left behind.
func serve() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	forever(1, func() {
		connection, _ := listener.Accept()
		go echo(connection)
	})
	var bank account
	jobs, serials := pool(8, audit), make(chan int)
	forever(1, func() { serials <- 1 })
	for i := 0; i < 50; i++ {
		connection, _ := net.Dial("tcp", listener.Addr().String())
		go leak()
		if i >= 4 {
			forever(1, func() { connection.Read(make([]byte, 1)) })
			continue
		}
		forever(1, func() {
			connection.Write([]byte{1})
			connection.Read(make([]byte, 1))
			bank.deposit(func() { sink++ })
			order(jobs)
			go leak()
			time.Sleep(20 * time.Millisecond)
		})
	}
}

var kept [8]*node

var scenes = map[string]func(){
	"hot": func() { forever(1, func() { heavy(); light() }) },
	"mixed": func() {
		forever(1, func() {
			heavy()
			tell()
			kept[0] = grow(12)
			done := make(chan int)
			go func() { done <- descend(100) }()
			<-done
		})
	},
	"mutex": func() {
		var bank account
		forever(32, func() { bank.deposit(heavy) })
	},
	"mutex-sleep": func() {
		var bank account
		forever(32, func() { bank.deposit(audit) })
	},
	"rwmutex": func() {
		var bank account
		forever(32, bank.lookUp)
		forever(2, bank.reload)
	},
	"abandoned": func() {
		var bank account
		bank.mutex.Lock()
		forever(32, func() { bank.deposit(audit) })
	},
	"pool": func() {
		jobs := pool(4, audit)
		forever(16, func() { order(jobs) })
	},
	"pool-select": func() {
		jobs, quit := pool(4, audit), make(chan int)
		forever(1, func() { orderOrQuit(jobs, quit) })
	},
	"pool-busy": func() {
		jobs := pool(1, heavy)
		forever(16, func() { order(jobs) })
	},
	"tickets": func() {
		tickets := make(chan int, 2)
		forever(16, func() { admit(tickets) })
	},
	"connections": func() {
		connections := make(chan int, 2)
		connections <- 1
		connections <- 2
		forever(16, func() { borrow(connections) })
		forever(1, audit)
	},
	"garbage": func() {
		for i := range kept {
			kept[i] = grow(15)
		}
		forever(1, func() { kept[0] = grow(15) })
	},
	"runnable": func() {
		runtime.GOMAXPROCS(1)
		forever(8, heavy)
	},
	"server": serve,
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[2], 64)
	if len(os.Args) > 3 {
		file, _ := os.Create(os.Args[3])
		pprof.StartCPUProfile(file)
		defer pprof.StopCPUProfile()
	}
	scenes[os.Args[1]]()
	fmt.Println("ready")
	time.Sleep(time.Duration(seconds * float64(time.Second)))
}
