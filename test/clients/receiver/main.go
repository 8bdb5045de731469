// The OpenTelemetry Collector's own OTLP receiver, on the address in the first argument.
// It prints "ready", then a line of JSON for each export, and ends with its standard input.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
)

func show(ctx context.Context, metrics pmetric.Metrics) error {
	body, err := (&pmetric.JSONMarshaler{}).MarshalMetrics(metrics)
	if err != nil {
		return err
	}
	headers := client.FromContext(ctx).Metadata
	return json.NewEncoder(os.Stdout).Encode(map[string]any{
		"contentType":   headers.Get("content-type"),
		"authorization": headers.Get("authorization"),
		"body":          json.RawMessage(body),
	})
}

// As the collector's file exporter writes them.
func showSpans(_ context.Context, traces ptrace.Traces) error {
	body, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces)
	if err == nil {
		_, err = fmt.Println(string(body))
	}
	return err
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	ctx := context.Background()
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	check(confmap.NewFromStringMap(map[string]any{
		"protocols::http::endpoint":         os.Args[1],
		"protocols::http::include_metadata": true,
	}).Unmarshal(config))
	next, err := consumer.NewMetrics(show)
	check(err)
	receiver, err := factory.CreateMetrics(ctx, receivertest.NewNopSettings(factory.Type()), config, next)
	check(err)
	nextSpans, err := consumer.NewTraces(showSpans)
	check(err)
	_, err = factory.CreateTraces(ctx, receivertest.NewNopSettings(factory.Type()), config, nextSpans)
	check(err)
	check(receiver.Start(ctx, componenttest.NewNopHost()))
	fmt.Println("ready")
	_, err = io.Copy(io.Discard, os.Stdin)
	check(err)
}
