// The constraint lets this file use newer Go than the application's go.mod names.
//go:build go1.24

// Package routerecorder is what an instrumented application calls.
package routerecorder

import (
	"encoding/json"
	"os"
	"sync"
)

var ran sync.Map

// Ran notes that the function at a `file:line` has started.
func Ran(function string) {
	ran.Store(function, nil)
}

// Request records one request. Its argument serves it, and then gives its route, as `GET /users/{id}`,
// or "" if it was refused before it had one.
func Request(serve func() string) {
	ran.Clear()
	route := serve()
	if route == "" {
		return
	}
	functions := []any{}
	for function := range ran.Range {
		functions = append(functions, function)
	}
	out, err := os.OpenFile(os.Getenv("ROUTE_RECORDING"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		panic(err)
	}
	defer out.Close()
	if err := json.NewEncoder(out).Encode(map[string]any{"route": route, "ran": functions}); err != nil {
		panic(err)
	}
}
