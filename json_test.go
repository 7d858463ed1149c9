package main

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func randomJSON(random *rand.Rand, depth int) any {
	switch kind := random.IntN(5); {
	case kind == 0 && depth > 0:
		return []any{randomJSON(random, depth-1), randomJSON(random, depth-1)}
	case kind == 1 && depth > 0:
		return object{"a": randomJSON(random, depth-1), "b": object{}}
	case kind == 2:
		return random.Float64()
	}
	var text strings.Builder
	for range random.IntN(8) {
		text.WriteByte(`\"{}[],: x`[random.IntN(10)])
	}
	return text.String()
}

func TestJSONMembersAgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		want := object{"id": randomJSON(random, 3), "result": randomJSON(random, 3), "z": nil}
		data, _ := json.MarshalIndent(want, "", " "[:random.IntN(2)])
		got := object{}
		whole := jsonMembers(data, func(key string, value []byte) {
			var member any
			if err := json.Unmarshal(value, &member); err != nil {
				t.Fatalf("%s in %s: %v", value, data, err)
			}
			got[key] = member
		})
		if !whole || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gave %v", data, got)
		}
		if cut := data[:random.IntN(len(data))]; jsonMembers(cut, func(string, []byte) {}) {
			t.Fatalf("%s passed as whole", cut)
		}
	}
}

// FuzzLinkMessage holds that whatever the standard library reads as a message, we read alike.
func FuzzLinkMessage(f *testing.F) {
	f.Add([]byte(`{"id":1,"result":{"data":"a\\\"}"}}`))
	f.Add([]byte(`{"method":"cancel","params":{"id":2},"sessionId":"s"}`))
	f.Add([]byte(`{"id":3,"error":{"code":-32000,"message":"no"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, ok := parseLinkMessage(data)
		var members map[string]json.RawMessage
		if json.Unmarshal(data, &members) != nil || members == nil {
			return
		}
		if !ok || !bytes.Contains(data, []byte(`\u`)) && !bytes.Equal(m.Result, members["result"]) {
			t.Fatalf("%s gave %+v, %v", data, m, ok)
		}
	})
}
