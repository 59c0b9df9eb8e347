// Streams a text file to goalsum serve and prints each sentence's goals, and then those of any
// further arguments, each scored alone. GOALSUM_KEY is sent if it is set.
//
//	go generate && go mod tidy
//	go run . 127.0.0.1:50051 ../report.txt "We built wells for 40 villages."
package main

//go:generate protoc -I ../../proto --go_out=. --go_opt=module=goalsum --go-grpc_out=. --go-grpc_opt=module=goalsum goalsum/v1/summarizer.proto

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"goalsum/goalsumv1"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: go run . SERVER FILE [TEXT...]")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func run(server, path string, texts []string) error {
	report, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	connection, err := grpc.NewClient(server, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer connection.Close()
	client, ctx := goalsumv1.NewSummarizerClient(connection), context.Background()
	if key := os.Getenv("GOALSUM_KEY"); key != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+key)
	}
	if err := score(ctx, client, strings.SplitAfter(string(report), "\n")); err != nil {
		return err
	}
	return classify(ctx, client, texts)
}

// The pieces may be cut between any two characters; the server finds the sentences.
func score(ctx context.Context, client goalsumv1.SummarizerClient, pieces []string) error {
	stream, err := client.Score(ctx)
	if err != nil {
		return err
	}
	// A client that only sends would stall. If sending fails, Recv gives the cause.
	go func() {
		for _, piece := range pieces {
			if stream.Send(&goalsumv1.ScoreRequest{Text: piece}) != nil {
				return
			}
		}
		stream.CloseSend()
	}()
	for {
		response, err := stream.Recv()
		if err == io.EOF {
			return errors.New("the stream ended before its totals")
		} else if err != nil {
			return err
		}
		for _, sentence := range response.Sentences {
			fmt.Println(sentence.Goals, sentence.Text)
		}
		if response.Totals != nil {
			return nil
		}
	}
}

func classify(ctx context.Context, client goalsumv1.SummarizerClient, texts []string) error {
	response, err := client.Classify(ctx, &goalsumv1.ClassifyRequest{Texts: texts})
	for _, result := range response.GetResults() {
		fmt.Println(result.Goals, texts[result.Index])
	}
	return err
}
